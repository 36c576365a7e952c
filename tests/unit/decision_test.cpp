// The queue's decision, on made-up machines and records.
#include "leases/decision.hpp"
#include "leases/demand.hpp"
#include "leases/store.hpp"
#include "made_up.hpp"

#include <rapidcheck.h>

namespace berth::leases {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Device card(const std::string& id, Bytes total, Bytes used = {}) {
    Device device = test::gpu(id, total - used);
    device.name = "Made-up card";
    device.memory = {.total_bytes = total,
                     .used_bytes = used,
                     .free_bytes = total - used,
                     .available_bytes = total - used};
    return device;
}

/// A machine, and the jobs that have asked it for a lease so far.
struct Queue {
    Inventory machine;
    Records records{};

    Decision ask(const Requirement& need) {
        Record record{.demand = demand_of(need, false, machine), .arrived = records.size() + 1};
        record.id = std::to_string(record.arrived);
        record.round = record.arrived;
        Decision decision = decide(machine, records, {.need = need, .record = record});
        for (Record& waiter : records) {
            waiter.times_overtaken +=
                static_cast<int>(std::ranges::count(decision.overtaken, &waiter));
        }
        decision.overtaken.clear();
        record.stage = decision.starts() ? Stage::held : Stage::waiting;
        record.parts = decision.parts;
        records.push_back(record);
        return decision;
    }

    std::vector<std::string> devices_for(const Requirement& need) {
        return test::ids(ask(need).resolution.devices);
    }
};

Bytes gibibytes(int least, int most) {
    return 1_GiB * static_cast<std::uint64_t>(*rc::gen::inRange(least, most + 1));
}

bool one_in(int times) {
    return *rc::gen::resize(100, rc::gen::inRange(0, times)) == 0;
}

Inventory any_mixed_machine() {
    Device host = card("cpu", gibibytes(8, 64));
    host.type = DeviceType::cpu;
    host.accelerators = {Accelerator::none};
    Inventory machine;
    for (int number = *rc::gen::resize(100, rc::gen::inRange(1, 7)); number > 0; --number) {
        const std::string id = (one_in(4) ? "MIG-" : "GPU-") + std::to_string(number);
        Device gpu = card(id, gibibytes(8, 40), gibibytes(0, 8));
        if (one_in(4)) {
            gpu.accelerators =
                one_in(3) ? std::vector<Accelerator>{} : std::vector{Accelerator::rocm};
        }
        if (one_in(5)) {
            gpu.memory = host.memory;
            gpu.memory.unified = true;
        }
        for (Device& other : machine.devices) {
            if (one_in(2)) {
                test::join(gpu, other, LinkKind::nvlink, 4);
            }
        }
        machine.devices.push_back(gpu);
    }
    machine.devices.push_back(host);
    return machine;
}

Requirement any_sized_need() {
    Requirement need{.policy = *rc::gen::element(Policy::fastest, Policy::pack, Policy::spread)};
    (one_in(2) ? need.vram : need.total_vram) = gibibytes(1, 50);
    if (one_in(4)) {
        need.vram = gibibytes(1, 12);
    }
    if (one_in(2)) {
        need.count = *rc::gen::element(1, 2, 3);
    }
    if (one_in(3)) {
        need.ram = gibibytes(1, 20);
    }
    if (one_in(5)) {
        need.accelerator = Accelerator::cuda;
    }
    need.linked = (need.count || need.total_vram) && one_in(4);
    return need;
}

TEST(Decision, AnEmptyQueueGrantsExactlyWhatResolveChooses) {
    EXPECT_TRUE(rc::check([] {
        Queue queue{any_mixed_machine()};
        for (int trial = 0; trial < 20; ++trial) {
            const Requirement need = any_sized_need();
            std::vector<std::string> leased;
            queue.records.clear();
            test::error_of([&] { return leased = queue.devices_for(need); });
            RC_ASSERT(leased == test::ids(resolve(queue.machine, need).devices));
        }
    }));
}

TEST(Decision, NoSequenceOfRequestsOvercommitsOrOvertakesTooOften) {
    EXPECT_TRUE(rc::check([] {
        Queue queue{any_mixed_machine()};
        for (int job = 0; job < 30; ++job) {
            const Requirement need = any_sized_need();
            test::error_of([&] { return queue.ask(need); });
        }
        for (const Device& device : queue.machine.devices) {
            Bytes promised;
            for (const Record& record : queue.records) {
                RC_ASSERT(record.times_overtaken <= max_overtakes);
                for (const LeasedDevice& part : record.parts) {
                    promised = promised + (part.id == device.id ? part.promised_bytes : Bytes{});
                }
            }
            RC_ASSERT(promised <= device.memory.free_bytes.value_or(Bytes{}));
        }
    }));
}

TEST(Decision, ASweepGetsOneCardAJobAndThenSharesEvenly) {
    Queue queue{test::holding({card("a", 80_GiB), card("b", 80_GiB), card("c", 80_GiB)})};
    std::string order;
    for (int job = 0; job < 7; ++job) {
        order += queue.devices_for({.vram = 10_GiB}).at(0);
    }
    EXPECT_EQ(order, "abcabca");
    EXPECT_THAT(queue.devices_for({.vram = 10_GiB, .policy = Policy::pack}), ElementsAre("a"));
}

TEST(Decision, AFastCardIsSharedOnlyUntilASlowIdleOneIsBetter) {
    Queue queue{test::holding({test::with_speed(card("a", 24_GiB), 1008, 82),
                               test::with_speed(card("b", 12_GiB), 360, 13)})};
    std::string order;
    for (int job = 0; job < 5; ++job) {
        order += queue.devices_for({.vram = 2_GiB}).at(0);
    }
    EXPECT_EQ(order, "aaaba");
}

TEST(Decision, AWaiterKeepsNoSliceThatItCouldNeverUse) {
    Queue queue{
        test::holding({card("GPU-1", 40_GiB), card("MIG-1", 20_GiB), card("MIG-2", 20_GiB)})};
    EXPECT_THAT(queue.devices_for({.vram = 30_GiB}), ElementsAre("GPU-1"));
    EXPECT_FALSE(queue.ask({.total_vram = 36_GiB}).starts());
    queue.records.back().times_overtaken = max_overtakes;
    EXPECT_THAT(queue.devices_for({.vram = 20_GiB}), ElementsAre("MIG-1"));
    EXPECT_THAT(queue.devices_for({.vram = 20_GiB}), ElementsAre("MIG-2"));
}

TEST(Decision, RoomIsKeptAfterEightOvertakesUnlessTheWaiterIsSuspended) {
    Queue queue{test::holding({card("a", 24_GiB)})};
    EXPECT_TRUE(queue.ask({.vram = 10_GiB}).starts());
    EXPECT_FALSE(queue.ask({.vram = 20_GiB}).starts());
    for (int job = 0; job < max_overtakes; ++job) {
        EXPECT_TRUE(queue.ask({.vram = 1_GiB}).starts());
    }
    EXPECT_EQ(queue.ask({.vram = 1_GiB}).resolution.reason,
              "earlier jobs come first; 1 job ahead in the queue");
    queue.records.at(1).suspended = true;
    EXPECT_TRUE(queue.ask({.vram = 1_GiB}).starts());
}

TEST(Decision, AWholeLeaseTakesADesktopsCardButNoFullOne) {
    Queue queue{test::holding({card("a", 80_GiB, 70_GiB), card("b", 24_GiB, 2_GiB)})};
    EXPECT_THAT(queue.devices_for({}), ElementsAre("b"));
    queue.records.back().user = "alice";
    queue.records.back().label = "sweep";
    const Resolution refusal = queue.ask({}).resolution;
    EXPECT_THAT(refusal.rejected.at(0).reasons,
                ElementsAre(HasSubstr("70 GiB of its memory is in use")));
    EXPECT_THAT(refusal.rejected.at(1).reasons,
                ElementsAre(HasSubstr("leased whole by alice (sweep)")));
}

TEST(Decision, AJobIsCreditedWithWhatItAlreadyUses) {
    const Inventory machine = test::holding({card("a", 24_GiB, 20_GiB)});
    const Requirement need;
    Request request{.need = need, .record = {.demand = demand_of(need, false, machine)}};
    EXPECT_FALSE(decide(machine, {}, request).starts());
    request.own_use["a"] = {20_GiB, 1};
    EXPECT_TRUE(decide(machine, {}, request).starts());
}

}  // namespace
}  // namespace berth::leases
