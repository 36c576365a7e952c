#include "catalog/enrich.hpp"
#include "catalog/lookup.hpp"
#include "core/fields.hpp"
#include "doctor/checks.hpp"
#include "made_up.hpp"
#include "os/files.hpp"
#include "support/text.hpp"

#include <set>

namespace berth::test {
namespace {

using catalog::Match;
using catalog::Row;
using testing::HasSubstr;

void expect_product(std::optional<double> stated,
                    std::initializer_list<std::optional<double>> factors, const Row& row) {
    double product = 1;
    for (const std::optional<double>& factor : factors) {
        product *= factor.value_or(0);
    }
    if (stated && product != 0) {
        EXPECT_NEAR(*stated, product, product * 0.03) << row.line();
    }
}

Device enriched(Device device) {
    device.type = DeviceType::gpu;
    credit(device, Source::nvml);
    catalog::enrich(device);
    return device;
}

TEST(Catalog, RowsAgreeWithThemselves) {
    EXPECT_GE(catalog::devices().rows().size(), 150);
    std::set<std::string> identities;
    for (const Row& row : catalog::devices().rows()) {
        const Match product{{row}};
        const Match design = catalog::match_architecture(row.cell("target"));
        ASSERT_EQ(design.text("vendor"), row.cell("vendor")) << row.line();
        expect_product(product.number("cores"),
                       {product.number("compute_units"), design.number("cores_per_unit")}, row);
        expect_product(
            product.number("bandwidth_gbps"),
            {product.number("bus_width_bits"), product.number("memory_rate_mbps"), 1 / 8e3}, row);
        expect_product(product.number("fp32_gflops"),
                       {product.number("cores"), product.number("clock_mhz"),
                        design.number("fp32_issue"), 2e-3},
                       row);
        EXPECT_TRUE(identities
                        .insert(text::concat(row.cell("name"), row.cell("memory_gib"), "/",
                                             row.cell("compute_units")))
                        .second)
            << row.line();
    }
}

TEST(Catalog, EveryRowIsWholeAndNamesItsSource) {
    const std::string text = os::read_file(BERTH_SOURCE_DIR "/data/sources.csv", 1U << 20U).value();
    const catalog::Table sources(text);
    for (const catalog::Table* table :
         {&catalog::devices(), &catalog::architectures(), &catalog::instances()}) {
        for (const Row& row : table->rows()) {
            EXPECT_EQ(text::split(row.line(), ',').size(), table->columns().size()) << row.line();
            EXPECT_FALSE(row.list("source").empty()) << row.line();
            for (const std::string_view key : row.list("source")) {
                EXPECT_EQ(std::ranges::count(sources.rows(), key,
                                             [](const Row& each) { return each.cell("key"); }),
                          1)
                    << key;
            }
        }
    }
}

TEST(Catalog, EveryListedDeviceCanBeAssumedByItsId) {
    const std::vector<Device> listed = catalog_devices().devices;
    EXPECT_EQ(listed.size(), catalog::devices().rows().size());
    for (const Device& device : listed) {
        const Inventory machine = discover({.assume = {device.id}});
        Device found = machine.devices.at(0);
        for (const Diagnostic& diagnostic : machine.diagnostics) {
            EXPECT_EQ(diagnostic.message.find("' is assumed to be"), std::string::npos)
                << device.id;
        }
        found.id = device.id;
        found.driver_index.reset();
        found.ordinals.clear();
        found.sources = device.sources;
        EXPECT_TRUE(found == device) << device.id;
    }
}

TEST(Catalog, HasTheFiguresThatRealCardsReport) {
    EXPECT_EQ(assumed("RTX 4090").compute_units, 128);
    EXPECT_EQ(assumed("A100-SXM4-80GB").compute_units, 108);
    EXPECT_EQ(assumed("RX 7900 XTX").compute_units, 96);
    EXPECT_EQ(assumed("RTX 2000 Ada").compute_units, 22);
    EXPECT_EQ(assumed("RX 7900 XTX").warp_size, 32);
    EXPECT_EQ(assumed("MI300X").warp_size, 64);
    EXPECT_EQ(assumed("M2 Max").warp_size, 32);
    const Device h100 = assumed("H100 SXM");
    EXPECT_TRUE(h100.supports("ecc") && h100.supports("full_rate_fp64") &&
                !h100.supports("ray_tracing"));
    EXPECT_EQ(assumed("GTX 1660").features[Feature::tensor_cores], false);
}

TEST(Assume, TakesNamesAsDriversAndPeopleWriteThem) {
    for (const char* name : {"NVIDIA GeForce RTX 4090", "geforce rtx 4090", "rtx4090", "4090",
                             "RTX-4090 24 GB", "AD102 [GeForce RTX 4090]"}) {
        EXPECT_EQ(assumed(name).name, "NVIDIA GeForce RTX 4090") << name;
    }
    for (const char* name :
         {"2x RTX 3090", "2 X rtx3090", "2x3090", "RTX 3090 x2", "2\xC3\x97RTX 3090"}) {
        EXPECT_EQ(discover({.assume = {name}}).devices.size(), 2) << name;
    }
    EXPECT_EQ(assumed("Radeon RX 7900 XTX (RADV NAVI31)").compute_units, 96);
    EXPECT_THAT(assumed("GH200 144GB").name, HasSubstr("GH200"));
    EXPECT_EQ(assumed("7900 XTX").name, "AMD Radeon RX 7900 XTX");
    EXPECT_EQ(assumed("Intel(R) Arc(TM) A770 Graphics 16GB").memory.available_bytes, 16_GiB);
    EXPECT_EQ(assumed("M2 Max 38-core 64GB").compute_units, 38);
}

TEST(Assume, ListsTheCandidatesOfAnAmbiguousName) {
    EXPECT_THAT(error_of([] { return assumed("RTX 3060"); }),
                HasSubstr("RTX 3060 8GB, NVIDIA GeForce RTX 3060 12GB"));
    EXPECT_THAT(error_of([] { return assumed("A100"); }),
                AllOf(HasSubstr("A100 80GB PCIe"), Not(HasSubstr("A1000"))));
    EXPECT_THAT(error_of([] { return assumed("A100 SXM4"); }), HasSubstr("ambiguous"));
    for (const char* name : {"", "0x RTX 4090", "9999x RTX 4090", "409", "nvidia", "Tesla M40",
                             "Tesla M4", "M6", "GTX 1050", "AMD RTX 4090", "RTX 6000"}) {
        EXPECT_THAT(error_of([&] { return assumed(name); }), HasSubstr("--assume")) << name;
    }
}

TEST(Enrich, ADriversFigureBeatsTheCatalogs) {
    const Device modded =
        enriched({.name = "NVIDIA GeForce RTX 4090",
                  .vendor = "nvidia",
                  .memory = {.total_bytes = 48_GiB, .bus_width_bits = 384, .clock_mhz = 9000}});
    EXPECT_EQ(modded.memory.total_bytes, 48_GiB);
    EXPECT_EQ(modded.memory.bandwidth_bytes_per_second, 864'000'000'000);
    EXPECT_EQ(modded.sources.find("l2_cache_bytes"), Source::catalog);
}

TEST(Enrich, OnlyWhatAllVariantsShareIsKnown) {
    Device card{.name = "NVIDIA GeForce RTX 3060", .vendor = "nvidia"};
    EXPECT_EQ(enriched(card).compute_units, 28);
    EXPECT_EQ(enriched(card).memory.total_bytes, std::nullopt);
    card.memory.total_bytes = 12_GiB;
    EXPECT_EQ(enriched(card).memory.bus_width_bits, 192);
    card.compute_units = 30;
    EXPECT_EQ(enriched(card).memory.bus_width_bits, std::nullopt);
}

TEST(Enrich, ACardNewerThanTheCatalogStillWorks) {
    const Device card = enriched({.name = "NVIDIA GeForce RTX 9090",
                                  .vendor = "nvidia",
                                  .compute_capability = ComputeCapability{19, 0},
                                  .compute_units = 300,
                                  .memory = {.bus_width_bits = 512, .clock_mhz = 20000}});
    EXPECT_EQ(card.memory.bandwidth_bytes_per_second, 2'560'000'000'000);
    EXPECT_FALSE(card.cores || card.architecture || card.features[Feature::ray_tracing]);
}

TEST(Devices, KnowTheirModelExactly) {
    const Device card = assumed("NVIDIA RTX 2000 Ada Generation");
    EXPECT_TRUE(card.is_model("rtx 2000 ada"));
    EXPECT_FALSE(card.is_model("RTX 2000") || card.is_model("RTX 2000 Ada Laptop") ||
                 card.is_model(""));
    EXPECT_TRUE(assumed("NVIDIA H100 80GB HBM3").is_model("H100 SXM"));
    const Device larger = assumed("RTX 3060 12GB");
    EXPECT_TRUE(larger.is_model("RTX 3060 12GB") && larger.is_model("RTX 3060"));
    EXPECT_FALSE(larger.is_model("RTX 3060 8GB") || larger.is_model("12GB"));
    EXPECT_EQ(card.memory.used_ratio(), 0);
}

TEST(Doctor, KnowsWhichCodeRunsOnWhichCard) {
    const Device ada = assumed("RTX 4090");
    for (const char* target : {"sm_80", "sm_89", "compute_50"}) {
        EXPECT_TRUE(checks::runs_on(target, ada)) << target;
    }
    for (const char* target : {"sm_75", "sm_90", "sm_120", "compute_90", "sm_80a", "gfx942", ""}) {
        EXPECT_FALSE(checks::runs_on(target, ada)) << target;
    }
    EXPECT_TRUE(checks::runs_on("gfx942:xnack-", assumed("MI300X")));
}

}  // namespace
}  // namespace berth::test
