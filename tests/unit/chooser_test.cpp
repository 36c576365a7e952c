// Choosing by load, health and links, on made-up machines.
#include "made_up.hpp"

#include <rapidcheck.h>

#include <bit>

namespace berth::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

std::vector<Device> equal_cards(int count) {
    std::vector<Device> cards;
    for (int index = 0; index < count; ++index) {
        Device& card =
            cards.emplace_back(with_speed(gpu({static_cast<char>('a' + index)}, 24_GiB), 936, 35));
        card.name = "Made-up card";
        card.ordinals[Accelerator::cuda] = index;
    }
    return cards;
}

/// Bridges join a with c, and b with d.
std::vector<Device> two_bridges() {
    std::vector<Device> cards = equal_cards(4);
    join(cards[0], cards[2], LinkKind::nvlink, 4);
    join(cards[1], cards[3], LinkKind::nvlink, 4);
    join(cards[0], cards[1], LinkKind::host_bridge);
    join(cards[2], cards[3], LinkKind::host_bridge);
    join(cards[0], cards[3], LinkKind::same_numa_node);
    join(cards[1], cards[2], LinkKind::same_numa_node);
    return cards;
}

/// Half of them are on each socket, and every pair is joined alike.
std::vector<Device> two_sockets(int count, LinkKind kind) {
    std::vector<Device> cards = equal_cards(count);
    for (auto card = cards.begin(); card != cards.end(); ++card) {
        card->numa_node = card - cards.begin() < count / 2 ? 0 : 1;
        for (auto other = cards.begin(); other != card; ++other) {
            join(*card, *other, kind);
        }
    }
    return cards;
}

void lease(Device& card, Bytes size = 10_GiB) {
    card.memory.leased_bytes = size;
    card.memory.available_bytes = 24_GiB - size;
}

std::string choice(const std::vector<Device>& cards, const Requirement& need) {
    std::string letters;
    for (const Device& device : resolve(holding(cards), need).devices) {
        letters += device.id;
    }
    return letters;
}

std::string reason(const std::vector<Device>& cards, const Requirement& need) {
    return resolve(holding(cards), need).reason;
}

TEST(Load, AnIdleGpuGoesFirstUnlessItIsMuchSlower) {
    std::vector<Device> cards = equal_cards(2);
    lease(cards[0]);
    EXPECT_THAT(reason(cards, {.vram = 4_GiB}), HasSubstr("it is idle, and cuda:0 is leased"));
    EXPECT_EQ(choice(cards, {.vram = 4_GiB, .policy = Policy::pack}), "a");
    cards[1] = with_speed(cards[1], 500, 18);
    EXPECT_EQ(choice(cards, {.vram = 4_GiB}), "b");
    cards[1] = with_speed(cards[1], 200, 8);
    EXPECT_EQ(choice(cards, {.vram = 4_GiB}), "a");
}

TEST(Load, AReasonNamesTheProcessAndItsUser) {
    std::vector<Device> cards = equal_cards(2);
    cards[0].processes = {
        {{.pid = 7, .name = "python", .used_bytes = 20_GiB, .compute = true, .user = "alice"}}};
    cards[0].memory.available_bytes = 4_GiB;
    EXPECT_THAT(reason(cards, {}), HasSubstr("cuda:0 is in use by python (pid 7) of alice"));
    const Rejection rejection = resolve(holding(cards), {.vram = 8_GiB}).rejected.at(0);
    EXPECT_EQ(rejection.short_name, "cuda:0");
    EXPECT_THAT(rejection.reasons, ElementsAre(HasSubstr("python (pid 7) of alice uses 20 GiB")));
}

TEST(Health, AThrottlingOrNarrowedCardGoesBehindItsEquals) {
    std::vector<Device> cards = equal_cards(3);
    cards[0].metrics.throttling = true;
    cards[1].link_width = 4;
    cards[1].max_link_width = 16;
    EXPECT_THAT(reason(cards, {}), HasSubstr("cuda:0 is throttling"));
    EXPECT_THAT(reason(cards, {.exclude = {"cuda:0"}}), HasSubstr("narrowed to x4 of x16"));
    EXPECT_EQ(choice(cards, {}), "c");
}

TEST(Groups, EqualCardsGoBeforeMixedOnes) {
    std::vector<Device> cards = equal_cards(3);
    cards[0] = with_speed(cards[0], 1008, 82);
    cards[0].name = "Made-up faster card";
    EXPECT_EQ(choice(cards, {.count = 2}), "bc");
    EXPECT_THAT(reason(cards, {.count = 2}),
                HasSubstr("cuda:1 and cuda:2 are the best group: they are the same model"));
}

TEST(Links, APairIsTheBridgedOneAndASmallJobSparesTheOther) {
    std::vector<Device> cards = two_bridges();
    EXPECT_EQ(choice(cards, {.count = 2}), "ac");
    EXPECT_EQ(choice(cards, {.total_vram = 40_GiB}), "ac");
    EXPECT_THAT(reason(cards, {.count = 2}), HasSubstr("connected by NVLink"));
    lease(cards[0]);
    EXPECT_EQ(choice(cards, {.vram = 8_GiB, .count = 2}), "bd");
    EXPECT_EQ(choice(cards, {.vram = 8_GiB}), "c");
    EXPECT_THAT(reason(cards, {.vram = 8_GiB}), HasSubstr("keeps closely linked idle GPUs"));
}

TEST(Links, LinkedNeedsEveryPairAndUnknownMeetsNothing) {
    EXPECT_EQ(choice(two_bridges(), {.count = 2, .linked = true}), "ac");
    EXPECT_THAT(choice(two_bridges(), {.count = 3, .linked = true}), IsEmpty());
    const Resolution refusal = resolve(holding(equal_cards(2)), {.count = 2, .linked = true});
    EXPECT_THAT(refusal.rejected.at(0).reasons, ElementsAre(HasSubstr("NVLink or XGMI")));
}

TEST(Links, AGroupStaysOnOneSocketWhateverTheLinksSay) {
    for (const LinkKind kind : {LinkKind::across_sockets, LinkKind::nvlink}) {
        std::vector<Device> cards = two_sockets(8, kind);
        lease(cards[1]);
        EXPECT_EQ(choice(cards, {.vram = 20_GiB, .count = 4}), "efgh");
        std::swap(cards[1].memory, cards[5].memory);
        EXPECT_EQ(choice(cards, {.vram = 20_GiB, .count = 2}), "eg");
        EXPECT_EQ(choice(cards, {.vram = 20_GiB}), "e");
    }
}

TEST(Links, AmongSixteenGpusNoGroupHasMoreLinksThanTheChosenOne) {
    EXPECT_TRUE(rc::check([] {
        const int total = *rc::gen::element(5, 8, 16);
        const int count = *rc::gen::resize(100, rc::gen::inRange(2, total));
        std::vector<Device> cards = equal_cards(total);
        std::vector<unsigned> bridged(cards.size());
        for (std::size_t one = 0; one < cards.size(); ++one) {
            for (std::size_t other = 0; other < one; ++other) {
                const bool has_bridge = *rc::gen::arbitrary<bool>();
                join(cards[one], cards[other],
                     has_bridge ? LinkKind::nvlink : LinkKind::host_bridge);
                bridged[one] |= has_bridge ? 1U << other : 0U;
            }
        }
        const auto bridges_in = [&](unsigned set) {
            int bridges = 0;
            for (std::size_t card = 0; card < cards.size(); ++card) {
                bridges += ((set >> card) & 1U) != 0 ? std::popcount(bridged[card] & set) : 0;
            }
            return bridges;
        };
        int most = 0;
        for (unsigned set = 0; set < 1U << cards.size(); ++set) {
            most = std::popcount(set) == count ? std::max(most, bridges_in(set)) : most;
        }
        unsigned chosen = 0;
        for (const char letter : choice(cards, {.count = count})) {
            chosen |= 1U << static_cast<unsigned>(letter - 'a');
        }
        RC_ASSERT(bridges_in(chosen) == most);
        RC_ASSERT(choice(cards, {.count = count, .linked = true}).empty() ==
                  (most != count * (count - 1) / 2));
    }));
}

}  // namespace
}  // namespace berth::test
