#include "fleet/poll.hpp"

#include "os/limits.hpp"

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>

namespace berth::remote {
namespace {

using namespace std::chrono_literals;

/// A fetching thread also parses the replies, so a large fleet is split among a few threads.
constexpr std::size_t max_fetchers = 4;
constexpr std::size_t nodes_per_fetcher = 16;

/// A longer reply is parsed on its own thread, so that it does not delay the others.
constexpr std::size_t max_quick_reply = std::size_t{1} << 20U;

/// Nodes that are queried through a child process may use up to half of the open-file limit.
constexpr std::size_t files_per_worker = 16;
constexpr std::size_t max_workers = 256;

Answer ask(const Address& address, os::Deadline deadline) {
    if (!address.problem.empty()) {
        throw Error(ErrorCode::invalid_input, address.problem);
    }
    switch (address.kind) {
        case Kind::ssh:
            return ask_ssh(address, deadline);
        case Kind::ollama:
            return ask_ollama(address, deadline);
        case Kind::slurm:
            return ask_slurm(address, deadline);
        default:
            return ask_kubernetes(address, deadline);
    }
}

std::string key_of(const Address& address) {
    return address.name + "/" + address.url;
}

/// Shared with its threads, because a stuck thread outlives the call.
class NodePoll : public std::enable_shared_from_this<NodePoll> {
public:
    NodePoll(std::vector<Address> addresses, std::chrono::milliseconds timeout)
        : addresses_(std::move(addresses)),
          deadline_(os::Clock::now() + timeout),
          // Requests time out a little early, to leave time for reaping children and collecting
          // replies.
          early_(deadline_ - std::min(timeout / 10, 100ms)),
          results_(addresses_.size()) {}

    void start(RecentResults& recent) {
        std::erase_if(recent.by_node,
                      [](const auto& entry) { return entry.second.first <= os::Clock::now(); });
        std::vector<std::size_t> served;
        for (std::size_t index = 0; index < addresses_.size(); ++index) {
            const Address& address = addresses_[index];
            if (const auto kept = recent.by_node.find(key_of(address));
                kept != recent.by_node.end()) {
                results_[index] = kept->second.second;
            } else {
                const bool is_served = address.kind == Kind::http && address.problem.empty();
                (is_served ? served : others_).push_back(index);
            }
        }
        const std::size_t cores = std::max(std::thread::hardware_concurrency(), 1U);
        const std::size_t fetchers = std::min(
            {(served.size() + nodes_per_fetcher - 1) / nodes_per_fetcher, cores, max_fetchers});
        if (served.size() > nodes_per_fetcher) {
            os::expect_open_files(served.size());
        }
        for (std::size_t first = 0; first < fetchers; ++first) {
            std::vector<std::size_t> share;
            for (std::size_t at = first; at < served.size(); at += fetchers) {
                share.push_back(served[at]);
            }
            in_background([this, share, fetchers] { fetch(share, fetchers); });
        }
        const std::size_t workers =
            std::min({others_.size(), (os::open_file_limit() / files_per_worker) + 1, max_workers});
        for (std::size_t count = 0; count < workers; ++count) {
            in_background([this] { take_turns(); });
        }
    }

    Fleet join(Inventory here, RecentResults* recent) {
        std::unique_lock lock(mutex_);
        all_done_.wait_until(lock, deadline_, [&] { return running_ == 0; });
        std::vector<Result> results = std::exchange(results_, {});
        lock.unlock();
        for (const std::size_t index : others_) {
            const Address& address = addresses_[index];
            if (recent != nullptr && (address.kind == Kind::ssh || address.is_cluster())) {
                recent->by_node[key_of(address)] = {os::Clock::now() + RecentResults::lifetime,
                                                    results[index]};
            }
        }
        return assemble(std::move(here), addresses_, std::move(results));
    }

private:
    void in_background(const std::function<void()>& work) {
        {
            const std::scoped_lock lock(mutex_);
            ++running_;
        }
        const auto counted = [self = shared_from_this(), work] {
            work();
            const std::scoped_lock lock(self->mutex_);
            if (--self->running_ == 0) {
                self->all_done_.notify_one();
            }
        };
        if (!os::start_thread(counted)) {
            counted();  // the system has no thread to spare
        }
    }

    void fetch(const std::vector<std::size_t>& share, std::size_t fetchers) {
        std::vector<os::HttpRequest> requests;
        requests.reserve(share.size());
        for (const std::size_t index : share) {
            requests.push_back(request_to(addresses_[index], "/v1/inventory"));
        }
        os::http_get_each(requests, early_, fetchers, [&](std::size_t at, os::HttpReply taken) {
            const auto reply = std::make_shared<const os::HttpReply>(std::move(taken));
            const auto read = [this, index = share[at], reply] {
                settle(index, [&] { return read_http_reply(addresses_[index], *reply); });
            };
            reply->body.size() > max_quick_reply ? in_background(read) : read();
        });
    }

    void take_turns() {
        for (std::size_t at = next_++; at < others_.size() && os::Clock::now() < early_;
             at = next_++) {
            settle(others_[at], [&] { return ask(addresses_[others_[at]], early_); });
        }
    }

    void settle(std::size_t index, const std::function<Answer()>& get) {
        Result result;
        try {
            result.answer = get();
        } catch (const Error& error) {
            result.failure = error;
        } catch (const std::exception& error) {
            result.failure = Error(ErrorCode::system, error.what());
        }
        const std::scoped_lock lock(mutex_);
        if (!results_.empty()) {
            results_[index] = std::move(result);
        }
    }

    const std::vector<Address> addresses_;
    const os::Deadline deadline_;
    const os::Deadline early_;
    std::vector<std::size_t> others_;
    std::atomic<std::size_t> next_ = 0;
    std::mutex mutex_;
    std::condition_variable all_done_;
    std::size_t running_ = 0;
    std::vector<Result> results_;  // empty once the call has taken them
};

}  // namespace

Fleet gather(std::vector<Address> addresses, std::chrono::milliseconds timeout,
             const std::function<Inventory()>& discover_here, RecentResults* recent) {
    const auto poll = std::make_shared<NodePoll>(std::move(addresses), timeout);
    RecentResults none;
    poll->start(recent != nullptr ? *recent : none);
    return poll->join(discover_here ? discover_here() : Inventory{}, recent);
}

}  // namespace berth::remote
