#include "core/answers.hpp"
#include "made_up.hpp"

#include <rapidcheck/gtest.h>

#include <numeric>

namespace berth::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::string refusal(const std::string& json) {
    return error_of([&] { return inventory_from_json(json); });
}

std::string with_device(const std::string& members) {
    return R"({"devices": [{"id": "a"}, {"id": "b", )" + members + "}]}";
}

TEST(Json, WhatIsLeftOutIsUnknown) {
    const Inventory inventory = inventory_from_json(R"({"devices": [{"id": "a", "cores": null}]})");
    EXPECT_THAT(inventory.devices, ElementsAre(Device{.id = "a"}));
}

TEST(Json, UnknownKeysAndEnumValuesAreTolerated) {
    const Device device =
        inventory_from_json(with_device(R"("later": [{"x": 1}], "status": "dozing", "type": "GPU",
            "accelerators": ["warp", "cuda"], "features": {"fp2": true}, "cores": 2.0e3,
            "sources": {"cores": "oracle"})"))
            .devices.back();
    EXPECT_EQ(device, (Device{.id = "b",
                              .type = DeviceType::gpu,
                              .accelerators = {Accelerator::cuda},
                              .status_reason = "its status 'dozing' is not one that berth knows",
                              .cores = 2000}));
}

TEST(Json, LinksAndLevelsOfALaterReleaseAreTolerated) {
    const Inventory inventory = inventory_from_json(R"({"complete": null,
        "devices": [{"id": "a", "links": [{"to": "b", "kind": "optical"},
                                          {"to": "c", "kind": "xgmi"}]}],
        "diagnostics": [{"level": "fatal"}, {"level": "error"}, {}]})");
    EXPECT_TRUE(inventory.complete);
    EXPECT_THAT(inventory.devices.at(0).links.value(),
                ElementsAre(Link{.to = "c", .kind = LinkKind::xgmi}));
    EXPECT_THAT(inventory.diagnostics,
                ElementsAre(Diagnostic{.level = Level::warning}, Diagnostic{.level = Level::error},
                            Diagnostic{.level = Level::info}));
}

// The inventory's lists are read by name, and not through its table.
TEST(Json, EveryListOfAnInventoryIsReadBack) {
    for (const json::Key& key : json::outline_of<Inventory>().keys) {
        if (key.type->kind == json::Type::Kind::list) {
            const std::string name(key.name);
            const std::string others = name == "devices" ? "" : R"("devices": [], )";
            const std::string text = text::concat("{", others, "\"", name, R"(": [{"id": "a"}]})");
            EXPECT_NE(inventory_from_json(text), Inventory{}) << name;
        }
    }
}

TEST(Json, FaultsInARecordOfATableNameTheirPlace) {
    EXPECT_THAT(refusal(with_device(R"("processes": [{"pid": 1}, {"pid": "2"}])")),
                HasSubstr("devices[1].processes[1].pid must be a number"));
    EXPECT_THAT(refusal(with_device(R"("compute_capability": {"major": 8})")),
                HasSubstr("devices[1].compute_capability must look like"));
    EXPECT_THAT(refusal(R"({"devices": [], "leases": [{"devices": [7]}]})"),
                HasSubstr("leases[0].devices[0] must be an object"));
    EXPECT_THAT(refusal(R"({"devices": [], "nodes": [{"labels": {"zone": 1}}]})"),
                HasSubstr("nodes[0].labels.zone must be a string"));
    EXPECT_THAT(refusal(R"({"devices": [], "runtimes": 1})"),
                HasSubstr("runtimes must be an array"));
}

TEST(Json, FaultsNameTheirPlace) {
    EXPECT_THAT(refusal("{\n  \"devices\": [,]}"), HasSubstr("line 2, column 15"));
    EXPECT_THAT(refusal(R"({"devices": [{"id": "a")"), HasSubstr("cut off"));
    EXPECT_THAT(refusal(with_device(R"("memory": {"total_bytes": "8GiB"})")),
                HasSubstr("devices[1].memory.total_bytes must be a number"));
    EXPECT_THAT(refusal(with_device(R"("cores": -1)")),
                HasSubstr("devices[1].cores must be a whole"));
    EXPECT_THAT(refusal(with_device(R"("accelerators": [1])")),
                HasSubstr("accelerators[0] must be a string"));
    EXPECT_THAT(refusal(R"({"devices": [{"name": "x"}]})"), HasSubstr("devices[0] has no \"id\""));
    EXPECT_THAT(refusal(R"({"devices": [{"id": "a"}, {"id": "a"}]})"),
                HasSubstr("devices[1] repeats"));
    EXPECT_THAT(refusal(R"({"schema": 2, "devices": []})"), HasSubstr("schema is 2"));
    EXPECT_THAT(refusal(R"({"devices": {}})"), HasSubstr("devices must be an array"));
    EXPECT_THAT(refusal("[]"), HasSubstr("not an inventory"));
    EXPECT_THAT(refusal(std::string(R"({"devices": []})") + '\0' + "x"),
                HasSubstr("line 1, column 16"));
}

TEST(Json, TakesSixtyFourLevelsAndNoMore) {
    const auto nested = [](std::size_t depth) {
        return R"({"devices": [], "x": )" + std::string(depth - 1, '[') +
               std::string(depth - 1, ']') + "}";
    };
    EXPECT_EQ(refusal(nested(64)), "no error");
    EXPECT_THAT(refusal(nested(65)), HasSubstr("deeper than 64"));
    EXPECT_THAT(refusal(nested(1'000'000)), HasSubstr("deeper than 64"));
}

TEST(Json, NoControlCharacterStandsInAStringAtAnyOffset) {
    for (std::size_t offset = 0; offset < 20; ++offset) {
        for (char letter = 0; letter < ' '; ++letter) {
            const std::string name = std::string(offset, 'a') + letter + "0123456789";
            EXPECT_THAT(refusal(with_device(R"("name": ")" + name + '"')), HasSubstr("line 1"));
        }
    }
}

// Only a text that starts with its brace is parsed in place, several bytes at a time.
RC_GTEST_PROP(Json, ParsingInPlaceChangesNoAnswer, ()) {
    const auto joined = [](const auto& pieces) {
        const auto parts = *rc::gen::container<std::vector<std::string>>(pieces);
        return std::accumulate(parts.begin(), parts.end(), std::string());
    };
    const auto blank = rc::gen::element<std::string>(" ", "        ", "\n", "\r", "\t");
    const auto piece = rc::gen::weightedOneOf<std::string>(
        {{50, rc::gen::element<std::string>("a", "!#[] ", "0123456", "\x7F", "\xC3\xA9", "\xFF")},
         {10, rc::gen::element<std::string>(R"(\")", R"(\\)", R"(\n)", R"(\u00e9)")},
         {1, rc::gen::element<std::string>("\"", "\\", "\x1F", "\n")}});
    std::string json = "{\n" + joined(blank) + R"("devices": [{"id": "a", "name":)";
    json += joined(blank) + '"';
    json += joined(piece) + "\"}]}";
    if (*rc::gen::inRange(0, 4) == 0) {
        json.resize(*rc::gen::inRange<std::size_t>(2, json.size()));
    }
    RC_ASSERT(refusal(json) == refusal(" " + json));
    if (refusal(json) == "no error") {
        RC_ASSERT(inventory_from_json(json).devices.front().name ==
                  inventory_from_json(" " + json).devices.front().name);
    }
}

TEST(Json, SizesStayExactPastTwoToTheFiftyThird) {
    const Inventory inventory = holding({gpu("a", Bytes{(1ULL << 60U) + 1})});
    EXPECT_EQ(inventory_from_json(to_json(inventory)), inventory);
}

TEST(Json, OutputIsAsciiWhateverADriverSays) {
    Device device = gpu("a", 1_GiB);
    device.name = "\"\\\n\033\xC2\x9B\xFF";
    EXPECT_THAT(to_json(holding({device})), HasSubstr(R"("\"\\\n\u001B\u009B\uFFFD")"));
}

}  // namespace
}  // namespace berth::test
