// The fleet's parsers. Real servers are in tests/cli.
#include <berth/fleet.hpp>
#include <berth/resolve.hpp>

#include "fleet/cluster.hpp"
#include "fleet/config.hpp"
#include "fleet/kubernetes_state.hpp"
#include "fleet/ssh.hpp"
#include "os/files.hpp"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

namespace berth::remote {
namespace {

using enum DeviceStatus;

/// Text made of the pieces that a parser looks for.
std::string jumble(const std::vector<std::string>& pieces) {
    std::string text;
    for (const std::uint8_t choice : *rc::gen::arbitrary<std::vector<std::uint8_t>>()) {
        text += pieces[choice % pieces.size()];
    }
    return text;
}

template <class Read>
bool is_read(const Read& read) {
    try {
        read();
        return true;
    } catch (const Error&) {
        return false;
    }
}

Member slurm_node(const std::string& state, const std::string& gres, const std::string& used) {
    return read_sinfo({}, "n|p*|up|" + state + "|1/7/0/8|1000|0|" + gres + "|" + used +
                              "|(null)|24.11.1|none\r\n")
        .front();
}

std::vector<DeviceStatus> statuses(const Member& member) {
    std::vector<DeviceStatus> found;
    for (const Device& device : member.inventory.devices) {
        if (device.type == DeviceType::gpu) {
            found.push_back(*device.status);
        }
    }
    return found;
}

TEST(Slurm, ReadsWhichGpusAreInUse) {
    EXPECT_EQ(statuses(slurm_node("mixed", "gpu:h100:4(S:0,1),shard:h100:16(S:0,1)",
                                  "gpu:h100:3(IDX:0,2-3),shard:h100:0(0/4,0/4)")),
              (std::vector{busy, available, busy, busy}));
    EXPECT_EQ(statuses(slurm_node("mixed-", "gpu:2(S:0)", "gpu:(null):1(IDX:0)")),
              (std::vector{busy, available}));
    EXPECT_EQ(statuses(slurm_node("mixed", "gpu:t4:2", "gpu:1")), (std::vector{available, busy}));
    EXPECT_EQ(statuses(slurm_node("idle~", "gpu:1", "gpu:0")), std::vector{available});
    EXPECT_EQ(statuses(slurm_node("idle*", "gpu:1", "gpu:0")), std::vector{offline});
    EXPECT_THROW(slurm_node("idle", "gpu:4000000000", ""), Error);
}

RC_GTEST_PROP(Slurm, AnyGresIsReadOrRefused, ()) {
    const std::vector<std::string> pieces{"gpu:", "t4:", "1", "2", ",", "(", ")", "IDX:", "-", ":"};
    Member member;
    if (is_read([&] { member = slurm_node("mixed", jumble(pieces), jumble(pieces)); })) {
        RC_ASSERT(member.resources.size() == statuses(member).size());
    }
}

TEST(FleetDeathTest, TheLibraryAsksTheConfiguredNodes) {
    const std::string folder = testing::TempDir() + "berth-fleet-" + std::to_string(::getpid());
    os::write_file(folder + "/berth/config.toml", "[[nodes]]\nurl = 'slurm:'");
    os::write_file(folder + "/sinfo", "#!/bin/sh\necho 'n|p|up|idle|0/8/0/8|9|0|gpu:l4:1|||1|'");
    ::chmod((folder + "/sinfo").c_str(), 0700);
    // In a child, since it sets variables.
    const auto ask = [&] {
        for (const char* name : {"XDG_CONFIG_HOME", "XDG_CACHE_HOME", "BERTH_STATE_DIR", "PATH"}) {
            ::setenv(name, folder.c_str(), 1);
        }
        ::setenv("OLLAMA_HOST", "none://nowhere", 1);
        const Options patient{.timeout = std::chrono::minutes(1)};
        std::cerr << std::ranges::count(fleet(patient), "n", &Device::node) << " in the fleet, "
                  << std::ranges::count(berth::available(patient), "n", &Device::node)
                  << " here, on " << require({.vram = 20_GiB, .only = {"n/"}}, patient).node;
        std::_Exit(0);
    };
    EXPECT_EXIT(ask(), testing::ExitedWithCode(0), "2 in the fleet, 0 here, on n");
    std::filesystem::remove_all(folder);
}

TEST(Kubernetes, ReadsQuantities) {
    EXPECT_EQ(parse_quantity("16Gi"), 0x1p34);
    EXPECT_EQ(parse_quantity("2Ki"), 2048);
    EXPECT_EQ(parse_quantity("129e6"), 129e6);
    EXPECT_EQ(parse_quantity("1k"), 1000);
    EXPECT_EQ(parse_quantity("500m"), 0.5);
    EXPECT_EQ(parse_quantity("-1"), 0);
    EXPECT_EQ(parse_quantity("i"), 0);
}

TEST(Kubernetes, CountsAPodAsTheSchedulerDoes) {
    const json::Document pod(R"({"spec": {"nodeName": "n", "overhead": {"cpu": "1"},
        "initContainers": [
            {"restartPolicy": "Always", "resources": {"requests": {"cpu": "1", "memory": "1"}}},
            {"resources": {"requests": {"cpu": "8"}}}],
        "containers": [{"resources": {"requests": {"cpu": "2", "memory": "4"}}}]}})");
    KubernetesState state;
    state.read_pod(pod.root());
    EXPECT_EQ(state.held["n"], (Amounts{{"cpu", 10}, {"memory", 5}}));
}

RC_GTEST_PROP(Address, IsShownAsItIsReadAndCannotPassForAFlag, ()) {
    const std::string url =
        *rc::gen::element<std::string>("ssh://", "HTTP://", "ollama://", "slurm:", "k8s:") +
        jumble({"a", "B", "-", "@", ":", "/", "1", "[", "]", " "}).substr(0, 8);
    Address address;
    if (is_read([&] { address = parse_address(url); })) {
        RC_ASSERT(parse_address(address.url).target == address.target);
        RC_ASSERT(!address.target.starts_with('-'));
        RC_ASSERT(address.place.find('/') == std::string::npos);
    }
}

RC_GTEST_PROP(Config, IsReadOrRefusedByLine, ()) {
    try {
        parse_config(jumble({"[[nodes]]\n", "url='slurm:'\n", "name=", "'a'\n", "[gpu_memory]\n",
                             "1", "\n", "version=", "[", "."}),
                     "");
    } catch (const Error& error) {
        RC_ASSERT(std::string_view(error.what()).starts_with("line "));
    }
}

RC_GTEST_PROP(Ssh, AnyScanGivesOneCpu, ()) {
    const Member member =
        read_scan("\n==> /proc/meminfo <==\nMemTotal: 8 kB\n" +
                  jumble({"\n==> ", "cards", "/sys/bus/pci/devices/0000:01:00.0/class", " <==\n",
                          "0x030000", ",,,,,,,,", "\n", "/.."}));
    RC_ASSERT(std::ranges::count(member.inventory.devices, "cpu", &Device::id) == 1);
}

}  // namespace
}  // namespace berth::remote
