// The parsers of model files. tests/cli has what needs whole folders and servers.
#include "../fuzz/targets.hpp"
#include "models/readers/disk.hpp"
#include "models/readers/hub/client.hpp"
#include "os/files.hpp"

#include <gtest/gtest.h>

#include <random>

namespace berth::fuzz {
namespace {

constexpr std::string_view samples = BERTH_SOURCE_DIR "/tests/fuzz/samples/";

std::string sample(std::string_view name) {
    return read_small_file(text::concat(samples, name), 1_MiB);
}

/// Changes a few bytes, often to the values at which counts overflow.
std::string mutated(std::string bytes, std::mt19937& chance) {
    constexpr std::string_view edges("\0\1\x7F\x80\xFF\"9", 7);
    for (auto changes = 1 + chance() % 3; changes > 0 && !bytes.empty(); --changes) {
        const char any = static_cast<char>(chance());
        bytes[chance() % bytes.size()] = chance() % 2 == 0 ? any : edges[chance() % edges.size()];
    }
    return chance() % 4 == 0 ? bytes.substr(0, chance() % (bytes.size() + 1)) : bytes;
}

TEST(ModelParsers, HoldTheirRulesOnTheFuzzersSamplesAndNearThem) {
    std::mt19937 chance(20261225);  // NOLINT(bugprone-random-generator-seed)
    for (const std::string name : {"gguf", "safetensors", "config"}) {
        std::vector<std::string> files = os::list_folder(text::concat(samples, name));
        ASSERT_FALSE(files.empty());
        std::ranges::sort(files);
        for (const std::string& file : files) {
            const std::string bytes = sample(text::concat(name, "/", file));
            EXPECT_NO_THROW(target(name)(bytes)) << file;
            for (int round = 0; round < (bytes.size() > 4096 ? 3 : 100); ++round) {
                EXPECT_NO_THROW(target(name)(mutated(bytes, chance))) << file << " " << round;
            }
        }
    }
}

TEST(ModelParsers, ReadEveryKindOfGgufValueInEitherByteOrder) {
    for (const char* name : {"gguf/every-kind.gguf", "gguf/big-endian.gguf"}) {
        const std::string bytes = sample(name);
        const models::Metadata metadata = parse(bytes, bytes.size(), 1)->metadata;
        EXPECT_EQ(metadata.text("general.architecture"), "llama");
        EXPECT_EQ(metadata.count("general.alignment"), 8U);
        EXPECT_EQ(metadata.number("f"), 1.5);
        EXPECT_EQ(metadata.flag("t"), true);
        EXPECT_EQ(metadata.number("i"), -2);
        EXPECT_EQ(metadata.count("i"), std::nullopt);
        EXPECT_EQ(metadata.numbers("a"), (std::vector<double>{1, 2}));
        EXPECT_EQ(metadata.texts("s"), (std::vector<std::string>{"x", "yz"}));
    }
}

TEST(ModelParsers, KeepOnlyTheLengthOfALongArray) {
    const std::string bytes = sample("gguf/long-arrays.gguf");
    const models::Metadata metadata = parse(bytes, bytes.size(), 100)->metadata;
    EXPECT_EQ(metadata.length("n"), 2049U);
    EXPECT_EQ(metadata.length("v"), 2049U);
    EXPECT_TRUE(metadata.texts("v").empty());
}

TEST(ModelParsers, RefuseEveryWrongJumpOverAnArray) {
    const std::string bytes = sample("gguf/long-arrays.gguf");
    ArraySizes arrays;
    parse(bytes, bytes.size(), 100, &arrays);
    std::uint64_t& size = arrays.at({"v", 2049});
    const std::uint64_t right = size;
    for (size = right - 64; size < right + 64; ++size) {
        if (size == right) {
            EXPECT_EQ(parse(bytes, bytes.size(), 100, &arrays)->tensors.size(), 1U);
        } else {
            EXPECT_THROW(parse(bytes, bytes.size(), 100, &arrays), Error) << size;
        }
    }
}

TEST(ModelParsers, FlattenAConfig) {
    models::Metadata metadata;
    add_config(metadata, sample("config/nested.json"));
    lift_text_config(metadata);
    EXPECT_EQ(metadata.count("text_config.n"), 4U);
    EXPECT_EQ(metadata.count("n"), 4U);
    EXPECT_EQ(metadata.flag("b"), true);
    EXPECT_EQ(metadata.texts("t"), std::vector<std::string>{"a\"NaN"});
    EXPECT_EQ(metadata.length("limit"), 2U);
}

TEST(ModelParsers, StopAtTheDeadline) {
    try {
        models::read_headers(text::concat(samples, "gguf"), {.deadline = os::Deadline{}});
        FAIL();
    } catch (const Error& error) {
        EXPECT_EQ(error.code(), ErrorCode::timed_out);
    }
}

TEST(ModelNames, GiveTheQuantisationAsPublishersWriteIt) {
    const std::map<std::string_view, std::string_view> labels = {
        {"Meta-Llama-3.1-8B-Instruct-Q4_K_M.gguf", "Q4_K_M"},
        {"mistral-7b-v0.1.Q5_0.gguf", "Q5_0"},
        {"Qwen3-8B.i1-IQ2_XXS.gguf", "IQ2_XXS"},
        {"UD-IQ1_S/DeepSeek-R1-UD-IQ1_S-00001-of-00003.gguf", "UD-IQ1_S"},
        {"qwen2.5-7b-instruct-fp16-00002-of-00004.gguf", "FP16"},
        {"gemma-3-4b-it-qat-q4_0.gguf", "Q4_0"},
        {"gpt-oss-20b-mxfp4.gguf", "MXFP4"},
        {"Q8_0/model.gguf", "Q8_0"},
        {"tiny_q8_0.gguf", "Q8_0"},
        {"QwQ-32B.gguf", ""}};
    for (const auto& [path, label] : labels) {
        EXPECT_EQ(quantization_label(path), label);
    }
}

TEST(HubClient, ResolvesEachFormOfARedirect) {
    const std::string from = "https://hub.example/a/b?c=/d";
    EXPECT_EQ(hub::follow(from, "/x y"), "https://hub.example/x%20y");
    EXPECT_EQ(hub::follow(from, "x?y=a:b"), "https://hub.example/a/x?y=a:b");
    EXPECT_EQ(hub::follow(from, "?y"), "https://hub.example/a/b?y");
    EXPECT_EQ(hub::follow(from, "//cdn.example/%2F"), "https://cdn.example/%2F");
    for (const char* target : {"", "http://hub.example/", "ftp://hub.example/"}) {
        EXPECT_THROW(hub::follow(from, target), Error);
    }
}

}  // namespace
}  // namespace berth::fuzz
