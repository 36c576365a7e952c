// The C interface, through its shared library. tests/compat has a program in C itself.
#include <berth/berth.h>

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <cstdlib>
#include <string>
#include <thread>
#include <vector>

namespace {

using testing::HasSubstr;

/// The status, a space and the answer.
template <class Call>
std::string c_reply(const Call& call) {
    char* answer = nullptr;
    std::string reply = std::to_string(call(&answer));
    reply.append(" ").append(answer != nullptr ? answer : "NULL");
    berth_string_free(answer);
    return reply;
}

auto c_reply_of(int status, const std::string& part) {
    return testing::AllOf(testing::StartsWith(std::to_string(status) + " {"), HasSubstr(part));
}

class CInterface : public testing::Test {
protected:
    void SetUp() override {
        ASSERT_EQ(berth_discover(R"({"assume": ["2x RTX 3090"]})", &inventory, nullptr), BERTH_YES);
    }
    void TearDown() override { berth_inventory_free(inventory); }

    std::string resolve(const std::string& need) {
        return c_reply(
            [&](char** answer) { return berth_resolve(inventory, need.c_str(), answer); });
    }

    berth_inventory* inventory = nullptr;
};

TEST_F(CInterface, TakesANeedAsPeopleWriteIt) {
    const std::string plain = resolve(R"({"total_vram": "30GiB", "features": ["bf16", "fp64"]})");
    EXPECT_THAT(plain, c_reply_of(BERTH_YES, R"("CUDA_VISIBLE_DEVICES": "0,1")"));
    EXPECT_EQ(resolve(R"({"Total-VRAM": 32212254720, "feature": "BF16,fp64", "ram": null})"),
              plain);
    EXPECT_EQ(resolve("\xEF\xBB\xBF{\r\n\"total_vram\": 3.221225472e10,\r\n"
                      "\"features\": [\"bf16\", \"fp64\"]}\r\n"),
              plain);
    EXPECT_EQ(resolve(" "), resolve("{}"));
}

TEST_F(CInterface, NamesWhatIsWrong) {
    const auto refusal = [](const std::string& part) { return c_reply_of(BERTH_BAD_INPUT, part); };
    EXPECT_THAT(resolve("{"), refusal("cut off"));
    EXPECT_THAT(resolve("[]"), refusal("must look like"));
    EXPECT_THAT(resolve(R"({"vrm": "8G"})"), refusal("unknown key 'vrm'"));
    EXPECT_THAT(resolve(R"({"vrm": null})"), refusal("did you mean vram?"));
    EXPECT_THAT(resolve(R"({"only": []})"), refusal("only: the list is empty"));
    EXPECT_THAT(resolve(R"({"only": [null]})"), refusal("must be text"));
    EXPECT_THAT(resolve(R"({"assume": "RTX 4090"})"), refusal("unknown key 'assume'"));
    EXPECT_THAT(resolve(R"({"vram": ["8G", "9G"]})"),
                refusal("vram: this key can be given only once"));
    EXPECT_THAT(resolve(R"({"vram": {"gib": 8}})"), refusal("vram must be text"));
    EXPECT_THAT(resolve(R"({"model": "a\u0000b"})"), refusal("NUL"));
    EXPECT_THAT(resolve(R"({"context": 512})"), refusal("without a model"));
    EXPECT_THAT(resolve(R"({"only": ")" + std::string(5000, ',') + "\"}"), refusal("4096 values"));
    EXPECT_THAT(resolve("{" + std::string(1 << 20, ' ') + "}"), refusal("larger than 1 MiB"));
    EXPECT_THAT(resolve(std::string(100'000, '[')), refusal("64"));
}

TEST_F(CInterface, GivesTheCommandsStatus) {
    EXPECT_THAT(resolve(R"({"vram": "1TiB"})"), c_reply_of(BERTH_NO, R"("target": null)"));
    EXPECT_EQ(berth_tune(inventory, R"({"threads": 4096})", nullptr), BERTH_NO);
    EXPECT_EQ(berth_fit(inventory, R"({"train": "lora"})", nullptr), BERTH_BAD_INPUT);

    berth_inventory* doubtful = nullptr;
    berth_inventory_from_json(R"({"complete": false, "devices": []})", &doubtful, nullptr);
    EXPECT_EQ(berth_resolve(doubtful, nullptr, nullptr), BERTH_FAILED);
    berth_inventory_free(doubtful);
}

TEST_F(CInterface, RefusesNullAndLeavesNoHandleAfterAFailure) {
    berth_inventory* stale = inventory;
    EXPECT_EQ(berth_inventory_from_json(nullptr, &stale, nullptr), BERTH_BAD_INPUT);
    EXPECT_EQ(stale, nullptr);
    EXPECT_EQ(berth_reserve("{}", nullptr, nullptr, nullptr), BERTH_BAD_INPUT);
    EXPECT_EQ(berth_lease_adopt(nullptr, 1, nullptr), BERTH_BAD_INPUT);
    berth_lease_release(nullptr);
    berth_stop_request(nullptr);
    berth_stop_free(nullptr);
}

TEST_F(CInterface, ThreadsShareAnInventory) {
    std::vector<std::string> replies(8);
    {
        std::vector<std::jthread> threads;
        threads.reserve(replies.size());
        for (std::string& reply : replies) {
            threads.emplace_back([&] { reply = resolve(R"({"count": 2})"); });
        }
    }
    EXPECT_THAT(replies, testing::Each(resolve(R"({"count": 2})")));
}

int assume_a_card() {
    return berth_discover(R"({"assume": "RTX 3090"})", nullptr, nullptr);
}

/// The handler comes before the first call, and so runs after what that call made is destroyed.
[[noreturn]] void call_before_and_during_exit() {
    static_cast<void>(std::atexit([] { std::_Exit(assume_a_card()); }));
    assume_a_card();
    std::exit(BERTH_FAILED);
}

TEST(CInterfaceDeathTest, StillAnswersWhileTheProcessExits) {
    GTEST_FLAG_SET(death_test_style, "threadsafe");  // in a fresh process
    EXPECT_EXIT(call_before_and_during_exit(), testing::ExitedWithCode(BERTH_YES), "");
}

RC_GTEST_FIXTURE_PROP(CInterface, AnyArgumentsGiveAStatusAndJson, ()) {
    const auto key = rc::gen::element<std::string>("vram", "count", "only", "features", "policy",
                                                   "min_compute_capability", "runtimes", "");
    const auto value = rc::gen::oneOf(
        rc::gen::element<std::string>("8", "-1", "1e99", "0.5", "true", "null", "[]", "[[1]]", "{}",
                                      R"("8G")", R"("cuda:0")", R"(",")", R"("\ud800")"),
        rc::gen::arbitrary<std::string>());
    const std::string reply = resolve("{\"" + *key + "\": " + *value + "}");
    RC_ASSERT(reply.substr(1, 2) == " {");
    RC_ASSERT(reply.front() < '3');
}

}  // namespace
