// The arithmetic of leases, the order of the queue, and the record's format.
#include "leases/newcomer.hpp"
#include "leases/store.hpp"
#include "made_up.hpp"

#include <rapidcheck.h>

namespace berth::leases {
namespace {

using test::error_of;

Bytes any_size(int most) {
    return 1_GiB * *rc::gen::inRange<std::uint64_t>(0, static_cast<std::uint64_t>(most) + 1) +
           Bytes{*rc::gen::inRange<std::uint64_t>(0, 3)};
}

Inventory any_machine() {
    Inventory machine = test::holding({test::gpu("a", any_size(24)), test::gpu("b", any_size(24)),
                                       test::gpu("c", any_size(24)), test::cpu(any_size(32))});
    machine.devices[2].memory.unified = *rc::gen::arbitrary<bool>();
    for (Device& device : machine.devices) {
        device.memory.free_bytes = device.memory.available_bytes;
    }
    return machine;
}

Demand any_demand() {
    const auto count = *rc::gen::inRange<std::size_t>(0, 4);
    return {.groups = {{"a", "b", "c"}},
            .count = count,
            .vram = any_size(8),
            .total_vram = count == 0 ? any_size(30) + 1_MiB : any_size(10),
            .ram = any_size(6),
            .exclusive = *rc::gen::inRange(0, 5) == 0};
}

void assert_meets(const Parts& parts, const Demand& demand) {
    Bytes on_gpus;
    Bytes on_host;
    std::size_t gpus = 0;
    for (const LeasedDevice& part : parts) {
        const bool is_gpu = part.id != "cpu";
        RC_ASSERT(part.promised_bytes >= (is_gpu ? demand.vram : demand.ram));
        (is_gpu ? on_gpus : on_host) = (is_gpu ? on_gpus : on_host) + part.promised_bytes;
        gpus += is_gpu ? 1 : 0;
    }
    RC_ASSERT(on_gpus == std::max(demand.total_vram, demand.vram * gpus));
    RC_ASSERT(on_host == demand.ram);
    RC_ASSERT(gpus == (demand.count == 0 ? gpus : demand.count));
}

TEST(Leases, NoSequenceOfGrantsOvercommits) {
    EXPECT_TRUE(rc::check([] {
        const Inventory machine = any_machine();
        Capacity room(machine);
        std::map<std::string, Bytes> promised;
        std::map<std::string, int> holders;
        for (int turn = 0; turn < 8; ++turn) {
            const Demand demand = any_demand();
            const auto parts = room.place(demand);
            if (!parts) {
                continue;
            }
            assert_meets(*parts, demand);
            room.take(*parts);
            for (const LeasedDevice& part : *parts) {
                promised[part.id] = promised[part.id] + part.promised_bytes;
                RC_ASSERT(holders[part.id] < (part.exclusive ? 1 : 100));
                holders[part.id] += part.exclusive ? 100 : 1;
            }
        }
        if (machine.devices[2].memory.unified == true) {
            promised["cpu"] = promised["cpu"] + promised["c"];
        }
        for (const Device& device : machine.devices) {
            RC_ASSERT(promised[device.id] <= device.memory.free_bytes.value_or(Bytes{}));
        }
    }));
}

TEST(Leases, TheEndOfAWholeLeaseFreesNoMoreThanTheCard) {
    Inventory machine = test::holding({test::gpu("a", 4_GiB)});
    machine.devices[0].memory.total_bytes = 4_GiB;
    machine.devices[0].memory.free_bytes = 1_GiB;
    const Records leases{{.stage = Stage::held, .parts = {{.id = "a", .exclusive = true}}}};
    EXPECT_EQ(Capacity::drained_of(leases, machine).available("a"), 4_GiB);
}

TEST(Leases, UnknownMemoryMeetsNoSize) {
    const Inventory machine = test::holding({test::gpu("a", 24_GiB)});
    const Capacity room(machine);
    EXPECT_FALSE(room.place({.groups = {{"a"}}, .vram = 1_MiB}));
    EXPECT_TRUE(room.place({.groups = {{"a"}}, .exclusive = true}));
}

TEST(Leases, AUserWaitsForOneJobOfEachOtherUserAtMost) {
    EXPECT_TRUE(rc::check([] {
        Records records;
        const auto arrive = [&](const std::string& account) {
            Record record{.demand = {.groups = {{"a"}}}, .arrived = records.size()};
            record.id = std::to_string(records.size());
            record.account = account;
            record.round = round_among(record, records);
            records.push_back(record);
        };
        const auto earlier = *rc::gen::container<std::vector<int>>(rc::gen::inRange(0, 3));
        for (const int user : earlier) {
            arrive(std::to_string(user));
        }
        arrive("newcomer");
        const RecordList line = in_order(records);
        std::map<std::string, std::uint64_t> latest;
        for (const Record* waiter : line) {
            RC_ASSERT(latest[waiter->account] <= waiter->arrived);
            latest[waiter->account] = waiter->arrived;
        }
        RC_ASSERT(std::ranges::find(line, &records.back()) - line.begin() <= 3);
    }));
}

TEST(LeaseRecords, ComeBackAsWrittenHoweverFarTheLastLineGot) {
    EXPECT_TRUE(rc::check([] {
        Record record{.label = "a \"label\"\n  in two lines",
                      .processes = {{*rc::gen::inRange(1, 1 << 22), 5}},
                      .demand = any_demand(),
                      .arrived = *rc::gen::arbitrary<std::uint64_t>()};
        const Record waiting = record;
        const std::string first = first_line(record);
        record.stage = Stage::held;
        record.round = 3;
        record.parts = {{.id = "a", .exclusive = true, .promised_bytes = any_size(9)}};
        const std::string update = update_line(record);
        RC_ASSERT(parse_record(first + update) == record);
        const auto cut = *rc::gen::inRange<std::size_t>(0, update.size());
        RC_ASSERT(parse_record(first + update.substr(0, cut)) == waiting);
    }));
}

TEST(LeaseRecords, AnyDamageGivesARecordOrAnError) {
    EXPECT_TRUE(rc::check([] {
        std::string content = first_line({.demand = any_demand()});
        content[*rc::gen::inRange<std::size_t>(0, content.size())] = *rc::gen::arbitrary<char>();
        RC_ASSERT(!error_of([&] { return parse_record(content); }).empty());
    }));
}

TEST(LeaseRecords, ADamagedUpdateIsNotMistakenForTheLineBefore) {
    const std::string content = first_line({}) + R"({"stage": "held", "parts": [{"id": 7}]})"
                                                 "\n";
    EXPECT_THAT(error_of([&] { return parse_record(content); }), testing::HasSubstr("parts[0].id"));
}

}  // namespace
}  // namespace berth::leases
