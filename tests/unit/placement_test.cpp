#include "made_up.hpp"

namespace berth::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;

std::vector<std::string> chosen(std::vector<Device> devices, const Requirement& need = {}) {
    return ids(resolve(holding(std::move(devices)), need).devices);
}

std::vector<std::string> reasons(const Device& device, const Requirement& need) {
    return resolve(holding({device}), need).rejected.at(0).reasons;
}

TEST(Fastest, GoesByBandwidthAndArithmeticNotByWhatIsFree) {
    Device nearly_full = with_speed(gpu("new", 9_GiB), 1008, 82);
    nearly_full.memory.total_bytes = 24_GiB;
    const Device wide_but_slow = with_speed(gpu("old", 32_GiB), 1024, 13);
    EXPECT_THAT(chosen({wide_but_slow, cpu(64_GiB), nearly_full}), ElementsAre("new"));
    EXPECT_THAT(
        chosen({with_speed(gpu("a", 1_GiB), 300, 30), with_speed(gpu("b", 1_GiB), 900, 30)}),
        ElementsAre("b"));
}

TEST(Fastest, PrefersAnIdleDeviceButIgnoresAFlickerOfLoad) {
    Device fast = with_speed(gpu("fast", 24_GiB), 1008, 82);
    const Device slower = with_speed(gpu("slower", 24_GiB), 936, 35);
    fast.metrics.utilization_ratio = 0.07;
    EXPECT_THAT(chosen({fast, slower}), ElementsAre("fast"));
    fast.metrics.utilization_ratio = 0.95;
    const Resolution answer = resolve(holding({fast, slower}), {});
    EXPECT_EQ(answer.target->id, "slower");
    EXPECT_THAT(answer.reason, HasSubstr("95% load"));
}

TEST(Fastest, PrefersALocalDeviceUnlessTheOtherIsFarFaster) {
    const Device local = with_speed(gpu("local", 8_GiB), 1000, 50);
    Device remote = with_speed(gpu("remote", 8_GiB, "away"), 1100, 55);
    remote.location = Location::network;
    EXPECT_THAT(chosen({remote, local}), ElementsAre("local"));
    EXPECT_THAT(chosen({with_speed(remote, 3000, 60), local}), ElementsAre("remote"));
    EXPECT_THAT(chosen({remote, local}, {.location = Location::network}), ElementsAre("remote"));
}

TEST(Fastest, PutsAGpuThatNoApiReachesAfterTheCpu) {
    Device unreached = gpu("gpu", 8_GiB);
    unreached.accelerators.clear();
    EXPECT_THAT(chosen({unreached, cpu(8_GiB)}), ElementsAre("cpu"));
}

TEST(Policies, PackFillsTheTightestAndSpreadTheRoomiest) {
    const std::vector devices{gpu("small", 6_GiB), gpu("mid", 10_GiB), gpu("large", 40_GiB)};
    EXPECT_THAT(chosen(devices, {.vram = 8_GiB, .policy = Policy::pack}), ElementsAre("mid"));
    EXPECT_THAT(chosen(devices, {.vram = 8_GiB, .policy = Policy::spread}), ElementsAre("large"));
}

TEST(Reasons, GiveTheNumbers) {
    EXPECT_THAT(reasons(gpu("a", 6349_MiB), {.vram = 8_GiB}),
                ElementsAre("has 6.2 GiB available, needs 8 GiB"));
    EXPECT_THAT(reasons(gpu("a", 8_GiB - Bytes{1}), {.vram = 8_GiB}),
                ElementsAre("has 8589934591 bytes available, needs 8589934592 bytes"));
    EXPECT_THAT(reasons(cpu(64_GiB), {.vram = 8_GiB}),
                ElementsAre("is a CPU, needs 8 GiB of GPU memory"));
    EXPECT_THAT(reasons(cpu(1_GiB), {.ram = 2_GiB}),
                ElementsAre("has 1 GiB of RAM available, needs 2 GiB"));
}

TEST(Reasons, UnknownNeverMeetsANeed) {
    Device device = gpu("a", 8_GiB);
    device.memory.available_bytes.reset();
    const Requirement need{.vram = 1_GiB,
                           .capabilities = {Capability::training},
                           .runtimes = {"torch"},
                           .features = {Feature::bf16},
                           .ram = 1_GiB,
                           .min_compute_capability = ComputeCapability{5, 0}};
    EXPECT_EQ(reasons(device, need).size(), 6);
    EXPECT_THAT(reasons(Device{.id = "a"}, {}), ElementsAre("its status is unknown"));
}

TEST(Reasons, ARuntimeAnswersToItsOtherName) {
    Device device = gpu("a", 8_GiB);
    device.runtimes = {"onnx", "torch"};
    EXPECT_THAT(chosen({device}, {.runtimes = {"PyTorch", "onnxruntime", "ONNX"}}),
                ElementsAre("a"));
}

TEST(Hints, ACardHasLessThanItsBoxSays) {
    EXPECT_THAT(resolve(holding({gpu("a", 24564_MiB)}), {.vram = 24_GiB}).hints,
                ElementsAre(AllOf(HasSubstr("23.99 GiB"), HasSubstr("--vram 23GiB"))));
    EXPECT_THAT(resolve(holding({gpu("a", 8_GiB)}), {.vram = 24_GiB}).hints, IsEmpty());
}

TEST(Hints, AFullCardWouldFitWhenIdle) {
    Device device = gpu("a", 4_GiB);
    device.memory.total_bytes = 24_GiB;
    EXPECT_THAT(resolve(holding({device}), {.vram = 8_GiB}).hints,
                ElementsAre(HasSubstr("when the GPU is idle")));
}

TEST(Groups, ShareANodeAndAnAccelerator) {
    Device radeon = gpu("radeon", 24_GiB);
    radeon.accelerators = {Accelerator::rocm};
    std::vector devices{gpu("a", 24_GiB), gpu("b", 24_GiB, "other"), radeon, cpu(64_GiB)};
    const Resolution refused = resolve(holding(devices), {.count = 2});
    EXPECT_FALSE(refused.target);
    EXPECT_THAT(refused.rejected.back().reasons,
                ElementsAre(HasSubstr("1 suitable GPU with one accelerator")));
    devices.push_back(gpu("c", 24_GiB, "other"));
    EXPECT_THAT(chosen(devices, {.count = 2}), ElementsAre("b", "c"));
}

TEST(Groups, TotalMemoryTakesTheFewestAndThenTheBest) {
    const std::vector devices{with_speed(gpu("fast", 12_GiB), 900, 80),
                              with_speed(gpu("mid", 24_GiB), 800, 40),
                              with_speed(gpu("slow", 48_GiB), 300, 10)};
    EXPECT_THAT(chosen(devices, {.total_vram = 30_GiB}), ElementsAre("slow"));
    EXPECT_THAT(chosen(devices, {.count = 2, .total_vram = 30_GiB}), ElementsAre("fast", "mid"));
    EXPECT_THAT(chosen(devices, {.total_vram = 70_GiB}), ElementsAre("mid", "slow"));
    EXPECT_THAT(resolve(holding(devices), {.total_vram = 90_GiB}).rejected.at(0).reasons,
                ElementsAre("its node has 84 GiB available on its GPUs, needs 90 GiB"));
}

TEST(Groups, TakeTheFastestThatSufficeNotTheRoomiest) {
    const std::vector devices{
        with_speed(gpu("tiny", 4_GiB), 2000, 90), with_speed(gpu("a", 24_GiB), 1000, 80),
        with_speed(gpu("b", 24_GiB), 1000, 80), with_speed(gpu("c", 25_GiB), 10, 1),
        with_speed(gpu("d", 25_GiB), 10, 1)};
    EXPECT_THAT(chosen(devices, {.count = 2, .total_vram = 30_GiB}), ElementsAre("a", "b"));
    EXPECT_THAT(resolve(holding(devices), {.count = 2, .total_vram = 52_GiB}).hints,
                ElementsAre(HasSubstr("--total-vram 50GiB")));
}

TEST(Groups, PassOverAUnifiedGpuThatWouldOverdrawTheHost) {
    std::vector devices{gpu("a", 20_GiB), gpu("b", 20_GiB), gpu("c", 16_GiB), cpu(20_GiB)};
    devices[0].memory.unified = devices[1].memory.unified = true;
    EXPECT_THAT(chosen(devices, {.vram = 12_GiB, .count = 2}), ElementsAre("c", "a"));
    EXPECT_THAT(chosen(devices, {.count = 2, .total_vram = 30_GiB}), ElementsAre("c", "a"));
}

TEST(Groups, NeverCombineMigSlices) {
    const std::vector slices{gpu("MIG-1", 10_GiB), gpu("MIG-2", 10_GiB)};
    EXPECT_THAT(chosen(slices, {.count = 2}), IsEmpty());
    EXPECT_THAT(chosen(slices, {.total_vram = 15_GiB}), IsEmpty());
    EXPECT_THAT(chosen(slices, {.total_vram = 10_GiB}), ElementsAre("MIG-1"));
}

TEST(UnifiedMemory, IsCountedOnce) {
    std::vector devices{gpu("a", 100_GiB), gpu("b", 100_GiB), cpu(100_GiB)};
    devices[0].memory.unified = devices[1].memory.unified = true;
    EXPECT_THAT(chosen(devices, {.vram = 60_GiB, .ram = 40_GiB}), ElementsAre("a"));
    EXPECT_THAT(chosen(devices, {.vram = 60_GiB, .ram = 41_GiB}), IsEmpty());
    EXPECT_THAT(chosen(devices, {.vram = 60_GiB, .count = 2}), IsEmpty());
    EXPECT_THAT(chosen(devices, {.total_vram = 101_GiB}), IsEmpty());
}

TEST(Selectors, TakeEveryFormOfName) {
    std::vector devices{gpu("GPU-11aa", 8_GiB), gpu("GPU-22bb", 8_GiB), cpu(8_GiB),
                        gpu("GPU-11aa", 9_GiB, "far")};
    devices[1].name = "NVIDIA GeForce RTX 4090";
    devices[1].pci = "0000:0a:00.0";
    devices[1].ordinals[Accelerator::cuda] = 1;
    for (const char* name :
         {"GPU-22bb", "gpu-2", "CUDA:1", "0A:00.0", "rtx 4090", "rtx4090", "box/4090"}) {
        EXPECT_THAT(chosen(devices, {.only = {name}}), ElementsAre("GPU-22bb")) << name;
    }
    EXPECT_THAT(chosen(devices, {.only = {"box/"}, .exclude = {"GPU-11aa", "cuda:1"}}),
                ElementsAre("cpu"));
    EXPECT_THAT(resolve(holding(devices), {.only = {"cuda:7"}}).hints,
                Contains("no device matches 'cuda:7'"));
    EXPECT_THAT(error_of([&] { return chosen(devices, {.only = {"box/1"}}); }),
                HasSubstr("cuda:1"));
    devices[0].name = devices[3].name = "card";
    EXPECT_THAT(error_of([&] { return chosen(devices, {.only = {"GPU-"}}); }),
                HasSubstr("ambiguous"));
}

class Pinning : public testing::Test {
protected:
    std::vector<Device> devices{gpu("GPU-aa", 8_GiB), gpu("GPU-bb", 24_GiB), cpu(8_GiB)};

    Pinning() {
        devices[0].pci = "0000:09:00.0";
        devices[1].pci = "0000:0a:00.0";
    }
    std::map<std::string, std::string> variables(const Requirement& need = {.vram = 20_GiB}) {
        return resolve(holding(devices), need).environment;
    }
};

TEST_F(Pinning, GivesIndicesInBusOrderCountingHiddenCards) {
    devices[0].status = DeviceStatus::hidden;
    EXPECT_THAT(variables(), ElementsAre(Pair("CUDA_DEVICE_ORDER", "PCI_BUS_ID"),
                                         Pair("CUDA_VISIBLE_DEVICES", "1")));
    EXPECT_THAT(variables({.visible_as = VisibleAs::uuid}),
                ElementsAre(Pair("CUDA_VISIBLE_DEVICES", "GPU-bb")));
}

TEST_F(Pinning, GivesUuidsWhereTheOrderIsUncertain) {
    devices[0].status = DeviceStatus::error;
    EXPECT_THAT(variables(), ElementsAre(Pair("CUDA_VISIBLE_DEVICES", "GPU-bb")));
}

TEST_F(Pinning, HidesTheGpusThatWereNotChosen) {
    devices[0].accelerators = {Accelerator::rocm};
    devices[0].driver_index = 3;
    EXPECT_THAT(variables({.accelerator = Accelerator::rocm}),
                ElementsAre(Pair("CUDA_VISIBLE_DEVICES", ""), Pair("HIP_VISIBLE_DEVICES", "0"),
                            Pair("ROCR_VISIBLE_DEVICES", "3")));
    EXPECT_THAT(variables({.accelerator = Accelerator::none}),
                ElementsAre(Pair("CUDA_VISIBLE_DEVICES", ""), Pair("ROCR_VISIBLE_DEVICES", "")));
}

TEST_F(Pinning, NeverPassesOnAUuidThatIsNotOne) {
    devices[1].uuid = "GPU-bb; reboot";
    devices[1].pci.reset();
    EXPECT_THAT(variables(), IsEmpty());
}

TEST(Wrappers, AgreeWithResolve) {
    const Options options{.root = BERTH_SOURCE_DIR "/tests/machines/apu-and-radeon"};
    const Requirement possible{.accelerator = Accelerator::rocm, .vram = 8_GiB};
    const Requirement impossible{.vram = 1_TiB};
    EXPECT_EQ(available(options).size(), 3);
    EXPECT_TRUE(check(possible, options));
    EXPECT_EQ(require(possible, options), prefer(possible, options));
    EXPECT_FALSE(check(impossible, options) || prefer(impossible, options));
    try {
        require(impossible, options);
        ADD_FAILURE() << "nothing was thrown";
    } catch (const Unsatisfied& refusal) {
        EXPECT_EQ(refusal.resolution().rejected.size(), 3);
    }
}

}  // namespace
}  // namespace berth::test
