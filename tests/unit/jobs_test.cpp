// The pure rules of submitted jobs: sweeps, learned sizes, and what follows an attempt.
#include "jobs/sizing.hpp"
#include "jobs/submitted/outcome.hpp"
#include "jobs/submitted/settings.hpp"
#include "jobs/submitted/store.hpp"
#include "jobs/sweep.hpp"
#include "placement/explain.hpp"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <set>

namespace berth::jobs {
namespace {

using testing::ElementsAre;

TEST(Sweep, ReadsRangesAndListsAsPeopleWriteThem) {
    const auto values = [](const char* text) { return parse_parameter(text).values; };
    EXPECT_THAT(values("n=1..3"), ElementsAre("1", "2", "3"));
    EXPECT_THAT(values("n=1..-1"), ElementsAre("1", "0", "-1"));
    EXPECT_THAT(values("n=09..11"), ElementsAre("09", "10", "11"));
    EXPECT_THAT(values("n=1..2,7,a=b"), ElementsAre("1", "2", "7", "a=b"));
    EXPECT_THAT(values("n = a b, 1..2\r"), ElementsAre("a b", "1", "2"));
    EXPECT_THAT(values("file=../a,1e-3"), ElementsAre("../a", "1e-3"));
}

RC_GTEST_PROP(Sweep, AnyTextIsReadOrRefused, ()) {
    const auto text =
        *rc::gen::container<std::string>(rc::gen::elementOf(std::string("n=.,-019e ")));
    try {
        const Parameter parameter = parse_parameter("n=" + text);
        RC_ASSERT(!parameter.values.empty() && parameter.values.size() <= max_sweep_size);
    } catch (const Error& error) {
        RC_ASSERT(error.code() == ErrorCode::invalid_argument);
    }
}

RC_GTEST_PROP(Sweep, HasEachCombinationOnce, ()) {
    std::vector<Parameter> parameters;
    std::size_t expected = 1;
    for (int left = *rc::gen::inRange(0, 5); left > 0; --left) {
        const int count = *rc::gen::inRange(1, 5);
        parameters.push_back(
            parse_parameter("p" + std::to_string(left) + "=1.." + std::to_string(count)));
        expected *= static_cast<std::size_t>(count);
    }
    std::set<std::vector<std::string>> seen;
    for (std::size_t index = 0; index < count_jobs(parameters); ++index) {
        seen.insert(values_at(parameters, index));
    }
    RC_ASSERT(seen.size() == expected);
}

RC_GTEST_PROP(Sweep, AValueIsNeverReadAgain, ()) {
    const auto braces = rc::gen::container<std::string>(rc::gen::elementOf(std::string("{}ab$ ")));
    const Values values{{"a", *braces}, {"b", *braces}};
    const std::string expected = "{" + values.at("a") + "}{c}" + values.at("b") + "{a";
    RC_ASSERT(fill_in({"{{a}}{c}{b}{a"}, values) == std::vector{expected});
}

RC_GTEST_PROP(JobStore, PacksAnyTexts, (std::vector<std::string> texts)) {
    for (std::string& text : texts) {
        std::erase(text, '\0');
    }
    RC_ASSERT(unpack(pack(texts)) == texts);
}

TEST(JobStore, KeepsEverySetting) {
    const Requirement need{.accelerator = Accelerator::cuda,
                           .vram = 3_GiB,
                           .capabilities = {Capability::training},
                           .runtimes = {"torch"},
                           .features = {Feature::bf16},
                           .count = 2,
                           .total_vram = 7_GiB,
                           .ram = 9_GiB,
                           .min_compute_capability = ComputeCapability{8, 6},
                           .policy = Policy::pack,
                           .only = {"cuda:1"},
                           .exclude = {"3090"},
                           .visible_as = VisibleAs::uuid,
                           .linked = true};
    const Job job{.reserve = {.exclusive = true},
                  .bind_cpus = true,
                  .time_limit = std::chrono::hours(3),
                  .auto_vram = true,
                  .over_limit = OverLimit::kill};
    const std::string json = settings_to_json(need, job, {.wake = true});
    const StoredSettings read = settings_from_json(json);
    EXPECT_EQ(settings_to_json(read.need, read.job, read.options), json);
    EXPECT_EQ(placement::describe_need(read.need), placement::describe_need(need));
}

RC_GTEST_PROP(Sizing, TheMarginIsATenthAndAtLeastHalfAGibibyte, ()) {
    const Bytes peak = 1_MiB * *rc::gen::resize(100, rc::gen::inRange<std::uint64_t>(0, 200'000));
    const Bytes size = size_for_peak(peak);
    RC_ASSERT(size >= peak + 512_MiB);
    RC_ASSERT(size.count() + 1 >= peak.count() * 11 / 10);
    RC_ASSERT(size < std::max(peak + 512_MiB, Bytes{peak.count() * 11 / 10}) + 256_MiB);
}

TEST(Sizing, AParameterThatChangesThePeakNeedsARunForEachValue) {
    const auto run = [](const char* batch, const char* seed) {
        return Values{{"batch", batch}, {"seed", seed}};
    };
    EXPECT_EQ(Sizes({}).peak_for(run("8", "1")), std::nullopt);
    const Sizes sizes({{run("8", "1"), 2_GiB}, {run("8", "2"), 2_GiB}, {run("16", "1"), 4_GiB}});
    EXPECT_EQ(sizes.peak_for(run("8", "3")), 2_GiB);
    EXPECT_EQ(sizes.peak_for(run("16", "2")), 4_GiB);
    EXPECT_EQ(sizes.peak_for(run("32", "1")), std::nullopt);
}

RC_GTEST_PROP(Sizing, ARunThatWasMeasuredGetsAtLeastItsPeak, ()) {
    std::vector<Peak> peaks;
    for (int left = *rc::gen::inRange(1, 12); left > 0; --left) {
        peaks.push_back({{{"a", *rc::gen::element<std::string>("1", "2", "3")},
                          {"b", *rc::gen::element<std::string>("1", "2", "3")}},
                         1_GiB * *rc::gen::resize(100, rc::gen::inRange<std::uint64_t>(1, 9))});
    }
    const Sizes sizes(peaks);
    for (const Peak& peak : peaks) {
        RC_ASSERT(sizes.peak_for(peak.parameters) >= peak.bytes);
    }
}

TEST(Sizing, PeaksWithinTheMarginAreOneSize) {
    const Sizes sizes({{{{"seed", "1"}}, 400_MiB}, {{{"seed", "2"}}, 460_MiB}});
    EXPECT_EQ(sizes.peak_for({{"seed", "3"}}), 460_MiB);
}

RC_GTEST_PROP(Outcome, AJobThatAlwaysRunsOutOfMemoryEndsAloneOnTheLargestCard, ()) {
    const Job job{.auto_vram = true};
    const int retries = *rc::gen::inRange(0, 4);
    const Bytes peak = 1_GiB * *rc::gen::inRange<std::uint64_t>(1, 24);
    Outcome outcome{.state = JobState::waiting};
    int tries_on_largest = 0;
    while (outcome.state == JobState::waiting) {
        const Size size = size_to_ask(peak, outcome.history.shortage, 24_GiB);
        // Of the two cards, it gets the smaller whenever that would do.
        const Bytes card = size.bytes <= 8_GiB ? 8_GiB : 24_GiB;
        const Bytes reserved = size.is_whole ? card : size.bytes;
        RC_ASSERT(reserved > outcome.history.shortage.too_little);
        tries_on_largest += reserved == 24_GiB ? 1 : 0;
        outcome = outcome_of({.result = {.status = 1, .reserved_vram_bytes = reserved}},
                             "CUDA out of memory", outcome.history, {job, retries, size, 24_GiB});
    }
    RC_ASSERT(outcome.state == JobState::failed);
    RC_ASSERT(tries_on_largest == retries + 1);
}

TEST(Outcome, TheLastLineIsWhatATerminalWouldShow) {
    EXPECT_EQ(last_line_of("a\r\n 10%\r 20%\r\n\n"), "20%");
    EXPECT_EQ(last_line_of(" \n"), std::nullopt);
}

}  // namespace
}  // namespace berth::jobs
