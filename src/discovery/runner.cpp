#include "discovery/runner.hpp"

#include "core/device.hpp"
#include "core/runtime_names.hpp"
#include "discovery/capture_format.hpp"
#include "discovery/helper.hpp"
#include "discovery/sessions.hpp"
#include "os/host.hpp"
#include "os/lock_files.hpp"
#include "probes/pci/sysfs.hpp"
#include "support/format.hpp"
#include "support/lists.hpp"

#include <atomic>
#include <condition_variable>
#include <mutex>

namespace berth::discovery {
namespace {

using namespace std::chrono_literals;
using probes::Probe;
using probes::ProbeContext;

/// One bit for each probe whose thread timed out and has not returned.
std::atomic<std::uint64_t> stuck_threads = 0;

/// The process that has those threads. A forked child has none of them.
std::atomic<int> owner_of_threads = 0;

template <class Item>
void append(std::vector<Item>& items, std::vector<Item>& more) {
    std::ranges::move(more, std::back_inserter(items));
}

/// Failures and answers with live facts are never cached.
bool worth_keeping(const Inventory& report) {
    const auto is_live = [](const Device& each) {
        return each.memory.free_bytes || each.metrics != Metrics{};
    };
    return report.complete && report.diagnostics.empty() &&
           std::ranges::none_of(report.devices, is_live);
}

/// Whether a live report confirms a cached one: it has no failure, and lists the same working
/// cards.
bool confirms(const Inventory& live, const Inventory& stored) {
    const auto is_failure = [](const Diagnostic& each) {
        return each.level == Level::error || each.code == "no_driver";
    };
    if (!live.complete || std::ranges::any_of(live.diagnostics, is_failure)) {
        return false;
    }
    const auto is_live = [&](const Device& device) {
        return std::ranges::count(live.devices, device.uuid, &Device::uuid) != 0;
    };
    // A card's links come in a report of their own. CUDA shows only one of the MIG slices.
    const bool same_count =
        std::ranges::count_if(live.devices, is_gpu) == std::ssize(stored.devices) ||
        std::ranges::any_of(live.devices, is_mig_slice);
    return same_count && std::ranges::all_of(stored.devices, is_live);
}

/// The state of one call. It is shared with the threads, because a stuck thread outlives the call.
class ProbeRun : public std::enable_shared_from_this<ProbeRun> {
public:
    ProbeRun(const os::Machine& machine, const Options& options, Extras extras)
        : machine_(machine),
          options_(options),
          extras_(std::move(extras)),
          deadline_(os::Clock::now() + options.timeout),
          cache_(machine),
          slots_(probes::all().size()) {}

    std::vector<Inventory> run() {
        // Most probes take less time than starting a thread, so they share two threads. Probes
        // still waiting a moment later get a thread each, so that a slow probe delays no other.
        if (add_workers(2) == 0) {
            run_remaining();  // no thread could be started
        }
        std::unique_lock lock(mutex_);
        const auto is_over = [&] { return done_ == slots_.size(); };
        if (!all_done_.wait_until(lock, std::min(deadline_, os::Clock::now() + 5ms), is_over)) {
            lock.unlock();
            add_workers(slots_.size());
            lock.lock();
            all_done_.wait_until(lock, deadline_, is_over);
        }
        std::vector<Inventory> reports;
        reports.reserve(slots_.size());
        for (std::size_t index = 0; index < slots_.size(); ++index) {
            reports.push_back(slots_[index].done ? slots_[index].report : give_up(index));
        }
        lock.unlock();
        if (extras_.sessions && machine_.is_live()) {
            extras_.sessions->add_xids(reports);
        }
        return reports;
    }

private:
    struct Slot {
        Inventory report;
        bool asked = false;
        bool done = false;
        bool abandoned = false;
    };

    [[nodiscard]] std::uint64_t stuck_bit(std::size_t index) const {
        return machine_.is_live() ? std::uint64_t{1} << index : 0;
    }

    ProbeContext context_for(std::size_t index) {
        // Children are stopped a little early, which leaves time to collect them.
        os::Deadline early = deadline_ - std::min(options_.timeout / 10, 100ms);
        const Probe& probe = probes::all()[index];
        if (const auto limit =
                is_runtime_source(probe.name) ? extras_.runtime_timeout : extras_.gpu_timeout) {
            early = std::min(early, os::Clock::now() + *limit);
        }
        return {probe.name,
                probe.reads_only_kernel() ? machine_.recorded_in(extras_.recording) : machine_,
                early, options_.wake == true,
                [this, index](Inventory findings) { add(index, findings); }};
    }

    void add(std::size_t index, Inventory& findings) {
        const std::scoped_lock lock(mutex_);
        Inventory& report = slots_[index].report;
        report.complete = report.complete && findings.complete;
        append(report.devices, findings.devices);
        append(report.runtimes, findings.runtimes);
        append(report.diagnostics, findings.diagnostics);
    }

    std::size_t add_workers(std::size_t most) {
        const std::size_t waiting = slots_.size() - std::min(next_.load(), slots_.size());
        std::size_t started = 0;
        while (started < std::min(most, waiting) &&
               os::start_thread([self = shared_from_this()] { self->run_remaining(); })) {
            ++started;
        }
        return started;
    }

    void run_remaining() {
        for (std::size_t index = next_++; index < slots_.size(); index = next_++) {
            work(index);
            finish(index);
        }
    }

    void work(std::size_t index) {
        const Probe& probe = probes::all()[index];
        if ((probe.kind == Probe::Kind::checkup && !extras_.checkups) ||
            (extras_.runtime_timeout == 0ms && is_runtime_source(probe.name))) {
            return;
        }
        if (!extras_.only.empty() && !holds(extras_.only, probe.name)) {
            return;
        }
        const ProbeContext context = context_for(index);
        if ((stuck_threads & stuck_bit(index)) != 0) {
            context.fail("timed_out",
                         text::format("{} is still stuck in an earlier call", probe.name),
                         std::string(probe.hint));
            return;
        }
        try {
            machine_.is_live() ? probe_live(index, context) : replay(probe, context);
        } catch (const std::exception& error) {
            context.fail("crashed", error.what(), "");
        }
    }

    void finish(std::size_t index) {
        const std::scoped_lock lock(mutex_);
        slots_[index].done = true;
        if (slots_[index].abandoned) {
            stuck_threads &= ~stuck_bit(index);
        }
        one_done_.notify_all();
        if (++done_ == slots_.size()) {
            all_done_.notify_one();
        }
    }

    Inventory give_up(std::size_t index) {
        const Probe& probe = probes::all()[index];
        // With a very short timeout the probe may be merely slow, so later calls must still run it.
        if (options_.timeout >= 500ms && index < next_) {
            slots_[index].abandoned = true;
            stuck_threads |= stuck_bit(index);
        }
        Inventory report = slots_[index].report;
        report.complete = false;
        report.diagnostics.push_back(
            {std::string(probe.name), Level::error, "timed_out",
             text::format("{} timed out", probe.name),
             std::string(probe.hint.empty() ? "raise --timeout" : probe.hint)});
        return report;
    }

    void replay(const Probe& probe, const ProbeContext& context) const {
        if (!probe.reads_only_kernel() || machine_.exists(answer_path(probe.name))) {
            context.pass_on(read_answer(machine_, probe.name));
        } else if (probe.plan == nullptr || probe.plan(context).wanted) {
            probe.run(context);
        }
    }

    void probe_live(std::size_t index, const ProbeContext& context) {
        const Probe& probe = probes::all()[index];
        const probes::ProbePlan plan =
            probe.plan != nullptr ? probe.plan(context) : probes::ProbePlan{true};
        const bool lets_sleep = plan.would_wake && !context.may_wake;
        if (extras_.sessions && (!plan.wanted || lets_sleep)) {
            extras_.sessions->end(probe);
        }
        if (!plan.wanted || (probe.reads_only_kernel() && !os::has_kernel_files())) {
            return;
        }
        slots_[index].asked = true;
        const bool uses_cache = plan.cache_key && !extras_.recording;
        // The doctor bypasses the cache, which also refreshes a stale entry.
        auto stored = uses_cache && !extras_.checkups ? cache_.load(probe.name, *plan.cache_key)
                                                      : std::nullopt;
        if (stored && (lets_sleep || is_confirmed(probe, *stored))) {
            context.pass_on(std::move(*stored));
            return;
        }
        if (lets_sleep || (plan.wakes_every_gpu && !context.may_wake &&
                           probes::pci::any_asleep(probes::pci::compute_functions(machine_)))) {
            context.diagnose(
                Level::info, "asleep",
                text::format("{} was skipped, to avoid waking a sleeping GPU", probe.name), "");
            return;
        }
        execute(probe, context);
        // Only this thread writes the slot, so it can read it without the lock.
        if (uses_cache && worth_keeping(slots_[index].report)) {
            cache_.store(probe.name, *plan.cache_key, slots_[index].report);
        }
    }

    /// Waits for the probe's cache validator, but leaves half of the time for running the probe
    /// itself.
    bool is_confirmed(const Probe& probe, const Inventory& stored) {
        const auto validator =
            std::ranges::find(probes::all(), probe.cache_validator, &Probe::name);
        if (validator == probes::all().end()) {
            return true;
        }
        const Slot& slot = slots_[static_cast<std::size_t>(validator - probes::all().begin())];
        add_workers(1);
        std::unique_lock lock(mutex_);
        one_done_.wait_until(lock, deadline_ - options_.timeout / 2, [&] { return slot.done; });
        return slot.done && (!slot.asked || confirms(slot.report, stored));
    }

    void execute(const Probe& probe, const ProbeContext& context) {
        const bool recorded = extras_.recording && probe.reads_only_kernel();
        if (probe.kind == Probe::Kind::kernel || probe.kind == Probe::Kind::software || recorded) {
            probe.run(context);
            return;
        }
        add_workers(1);  // replaces this thread, which is about to block
        if (const auto helper = find_helper(options_.program)) {
            if (extras_.sessions) {
                extras_.sessions->read(probe, *helper, cache_, context);
            } else {
                run_in_helper(probe, *helper, cache_, context);
            }
            return;
        }
        const bool harmless = probe.kind < Probe::Kind::runtime;
        context.diagnose(Level::warning, "not_isolated",
                         text::format("the berth program was not found, so {} was {}", probe.name,
                                      harmless ? "probed on a thread of this process" : "skipped"),
                         "install it, give its path as the option `program`, or in C++ call "
                         "berth::host_probes() in main()");
        if (harmless) {
            probe.run(context);
        }
    }

    const os::Machine machine_;
    const Options options_;
    const Extras extras_;
    const os::Deadline deadline_;
    const Cache cache_;
    std::atomic<std::size_t> next_ = 0;
    std::mutex mutex_;
    std::condition_variable one_done_;
    std::condition_variable all_done_;
    std::vector<Slot> slots_;
    std::size_t done_ = 0;
};

}  // namespace

std::vector<Inventory> run_probes(const os::Machine& machine, const Options& options,
                                  const Extras& extras) {
    if (owner_of_threads.exchange(os::process_id()) != os::process_id()) {
        stuck_threads = 0;
    }
    return std::make_shared<ProbeRun>(machine, options, extras)->run();
}

}  // namespace berth::discovery
