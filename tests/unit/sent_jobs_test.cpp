// The pure parts of sending jobs to other nodes.
#include "jobs/sent/message.hpp"
#include "jobs/sent/plan.hpp"
#include "jobs/sent/script.hpp"
#include "jobs/submitted/store.hpp"
#include "jobs/sweep.hpp"
#include "support/times.hpp"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <numeric>

namespace berth::jobs {
namespace {

rc::Gen<std::string> text_that_shells_misread() {
    return rc::gen::container<std::string>(
        rc::gen::elementOf(std::string("ab{}{}'\"\\$`()*~;#= \r\n\xff")));
}

RC_GTEST_PROP(SentJobs, ARealShellGetsTheArgumentsThatAJobHereWould, ()) {
    const std::vector<std::string> names{"a", "b"};
    const std::vector<std::string> values{*text_that_shells_misread(), *text_that_shells_misread()};
    std::vector<std::string> arguments{"{a}", *text_that_shells_misread(),
                                       *text_that_shells_misread() + "{b}{a}"};
    const std::string expected = pack(fill_in(arguments, name_values(names, pack(values))));
    arguments.insert(arguments.begin(), {"/usr/bin/printf", "%s\\0"});
    const Batch batch{.tasks = {{.number = 1, .index = 0, .values = pack({"x", "y"})},
                                {.number = 9, .index = 1, .values = pack(values)}}};
    const std::string script = choose_task(batch, "INDEX") + exec_line(arguments, names);
    RC_ASSERT(script.find("\r\n") == std::string::npos);
    const os::ProcessResult result =
        os::run({.program = "/bin/sh", .environment = {{"INDEX", "1"}}, .input = script},
                os::Clock::now() + std::chrono::seconds(60));
    RC_ASSERT(result.output == expected);
}

RC_GTEST_PROP(SentJobs, NoNodeQueuesAJobWhileAnotherHasRoom, ()) {
    auto rooms = *rc::gen::container<std::vector<std::size_t>>(rc::gen::inRange<std::size_t>(0, 9));
    rooms.push_back(1);
    const std::size_t all = std::accumulate(rooms.begin(), rooms.end(), std::size_t{0});
    const auto jobs = *rc::gen::inRange<std::size_t>(0, 4 * all);
    const std::vector<std::size_t> owners = distribute(jobs, rooms);
    RC_ASSERT(owners.size() == jobs);
    const std::size_t full_rounds = jobs / all;
    for (std::size_t node = 0; node < rooms.size(); ++node) {
        const auto share = static_cast<std::size_t>(std::ranges::count(owners, node));
        RC_ASSERT(share >= full_rounds * rooms[node]);
        RC_ASSERT(share <= (full_rounds + 1) * rooms[node]);
    }
}

RC_GTEST_PROP(SentJobs, AMessageIsReadBackWholeOrRefused,
              (const std::string& first, const std::vector<std::string>& rest)) {
    const std::string text = Message(first, rest).text();
    MessageReader whole(text);
    RC_ASSERT(whole.field() == first);
    RC_ASSERT(whole.texts() == rest);
    RC_ASSERT(whole.at_end());

    const std::string cut = text.substr(0, *rc::gen::inRange<std::size_t>(0, text.size()));
    MessageReader partial(cut);
    RC_ASSERT_THROWS_AS((partial.field(), partial.texts()), Error);
}

TEST(SentJobs, AReportWithImpossibleNumbersIsRefused) {
    for (const char* status : {"-1", "9223372036854775807", "x"}) {
        const Message message(Message("failed", "", status), "");
        EXPECT_THROW(MessageReader(message.text()).report(), Error);
    }
}

RC_GTEST_PROP(SentJobs, ATimeIsReadAsItWasWritten, (std::uint32_t seconds)) {
    const std::chrono::system_clock::time_point time{std::chrono::seconds(seconds)};
    RC_ASSERT(text::parse_utc(text::utc(time)) == std::optional(std::int64_t{seconds} * 1000));
}

TEST(SentJobs, WhatIsNoTimeIsUnknown) {
    for (const char* written : {"", "2026-02-30T00:00:00Z", "2026-01-01T00:00:00+01:00"}) {
        EXPECT_EQ(text::parse_utc(written), std::nullopt);
    }
}

}  // namespace
}  // namespace berth::jobs
