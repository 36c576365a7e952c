// Asks for a GPU with 8 GiB. If there is none, prints why each device was rejected.
#include <berth/berth.hpp>

#include <iostream>

using namespace berth::literals;

int main() {
    try {
        const berth::Device device = berth::require({.vram = 8_GiB});
        std::cout << "use " << device.name << '\n';
        return 0;
    } catch (const berth::Unsatisfied& refusal) {
        for (const berth::Rejection& rejection : refusal.resolution().rejected) {
            std::cout << rejection.id << ": " << rejection.reasons.front() << '\n';
        }
        return 1;
    } catch (const std::exception& error) {
        std::cerr << error.what() << '\n';
        return 3;
    }
}
