#define BERTH_TARGET
#include "compute/bench/cpu_loops.hpp"

#if defined(__aarch64__)
#include <arm_neon.h>
#elif defined(__x86_64__)
#include <emmintrin.h>
#endif

namespace berth::compute {
namespace {

struct Portable {
    using Words = std::uint32_t __attribute__((vector_size(16)));
    using Floats = float __attribute__((vector_size(16)));
    using Doubles = double __attribute__((vector_size(16)));
    [[maybe_unused]] static constexpr std::size_t registers = 16;
    [[maybe_unused]] static constexpr std::string_view name = "portable";

    template <class Vector>
    static Vector multiply_add(Vector value, Vector one) {
        return (value * one) + one;
    }
    static void stream(Words* target, Words words) { *target = words; }
    static void fence() {}
};

#if defined(__aarch64__)
/// Arm cores detect a run of whole-line stores, and skip reading the target by themselves.
struct Baseline : Portable {
    static constexpr std::size_t registers = 32;
    static constexpr std::string_view name = "NEON";

    // NEON's instruction adds in place, so here a step is x += one * one.
    static Floats multiply_add(Floats value, Floats one) { return vfmaq_f32(value, one, one); }
    static Doubles multiply_add(Doubles value, Doubles one) { return vfmaq_f64(value, one, one); }
};
#elif defined(__x86_64__)
struct Baseline : Portable {
    static constexpr std::string_view name = "SSE2";

    static void stream(Words* target, Words words) {
        _mm_stream_si128(reinterpret_cast<__m128i*>(target), reinterpret_cast<__m128i>(words));
    }
    static void fence() { _mm_sfence(); }
};
#else
using Baseline = Portable;
#endif

}  // namespace

CpuLoops baseline_loops() {
    return LoopsOver<Baseline>::all(Baseline::name);
}

}  // namespace berth::compute
