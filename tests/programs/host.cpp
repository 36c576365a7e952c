// A host program with many threads. It discovers from all of them at once, prints one inventory,
// and fails if the answers differ or if discovery changed the process.
// usage: berth_test_host THREADS TIMEOUT_MS [PROGRAM]
// With 0 threads it discovers once, forks, and prints what the child discovers.
#include <berth/berth.hpp>

#include <dirent.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <future>
#include <iostream>

namespace {

std::string describe_process() {
    std::string state;
    for (char** variable = environ; *variable != nullptr; ++variable) {
        state += *variable;
    }
    for (int number = 1; number < SIGRTMIN; ++number) {
        struct sigaction action{};
        ::sigaction(number, nullptr, &action);
        state += std::to_string(reinterpret_cast<std::uintptr_t>(action.sa_handler));
    }
    DIR* descriptors = ::opendir("/proc/self/fd");
    while (const dirent* entry = ::readdir(descriptors)) {
        state += entry->d_name;
    }
    ::closedir(descriptors);
    return state;
}

std::vector<berth::DeviceKey> keys_of(const berth::Inventory& inventory) {
    std::vector<berth::DeviceKey> keys;
    keys.reserve(inventory.devices.size());
    for (const berth::Device& device : inventory.devices) {
        keys.push_back(device.key());
    }
    return keys;
}

int fail(const char* problem) {
    std::cerr << problem << '\n';
    return 1;
}

int discover_again_in_child(const berth::Options& options) {
    static_cast<void>(berth::discover(options));
    if (::fork() == 0) {
        std::cout << berth::to_json(berth::discover(options)) << std::flush;
        std::_Exit(0);
    }
    return ::wait(nullptr) > 0 ? 0 : fail("there was no child");
}

}  // namespace

int main(int argc, char** argv) try {
    berth::Options options{.timeout = std::chrono::milliseconds(std::stoi(argv[2]))};
    if (argc > 3) {
        options.program = argv[3];
    }
    if (std::stoul(argv[1]) == 0) {
        return discover_again_in_child(options);
    }
    const std::string before = describe_process();

    std::vector<std::future<berth::Inventory>> calls(std::stoul(argv[1]));
    for (auto& call : calls) {
        call = std::async(std::launch::async, berth::discover, options);
    }
    berth::Inventory first;
    for (auto& call : calls) {
        const berth::Inventory inventory = call.get();
        first = first.devices.empty() ? inventory : first;
        if (keys_of(inventory) != keys_of(first)) {
            return fail("the threads found different devices");
        }
    }

    std::cout << berth::to_json(first) << std::endl;  // NOLINT(performance-avoid-endl)
    // On a loaded machine a thread may still be collecting its child when the deadline passes.
    const auto is_as_before = [&] {
        return ::waitpid(-1, nullptr, WNOHANG) == -1 && describe_process() == before;
    };
    for (int tries = 0; tries < 500 && !is_as_before(); ++tries) {
        ::usleep(10'000);
    }
    return is_as_before() ? 0
                          : fail("a child is left, or variables, handlers or open files changed");
} catch (const std::exception& error) {
    return fail(error.what());
}
