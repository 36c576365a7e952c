// Reading a machine that has no berth.
#include "discovery/discovery.hpp"
#include "fleet/ssh.hpp"
#include "os/recording.hpp"
#include "probes/nvidia/common.hpp"
#include "probes/nvidia/smi.hpp"
#include "support/format.hpp"

namespace berth::remote {
namespace {

namespace nvidia = probes::nvidia;

constexpr std::size_t max_files = 200'000;
constexpr std::size_t max_rows_size = 16384;

/// `head` prints "==> PATH <==" before each file, and `title` does the same for a program's output.
/// The sensors of a sleeping GPU are not read. The caller sets `seconds`, nvidia-smi's timeout.
constexpr std::string_view kernel_script = R"sh(
export LC_ALL=C;
title() { echo; echo "==> $1 <=="; };
files() { echo; head -n 99999 /dev/null "$@" 2>/dev/null; };
title name; uname -n;
c=/sys/devices/system/cpu;
files /proc/sys/kernel/random/boot_id /proc/cpuinfo /proc/meminfo /proc/self/status
  /proc/self/cgroup /proc/mounts $c/online /sys/devices/system/node/node*/cpulist
  $c/cpu*/topology/*_siblings_list $c/cpu*/cpufreq/cpuinfo_max_freq;
for f in level type size shared_cpu_list; do files $c/cpu*/cache/index*/$f; done;
g=/sys/fs/cgroup$(sed -n "s/^0:://p" /proc/self/cgroup); g=${g%/};
while [ ${#g} -gt 13 ]; do
  files "$g"/cpu.max "$g"/memory.max "$g"/memory.high "$g"/memory.current "$g"/memory.stat;
  g=${g%/*};
done;
for d in /sys/bus/pci/devices/*; do
  class=; read -r class 2>/dev/null <$d/class;
  case $class in 0x03*|0x12*|0x1180*) ;; *) continue;; esac;
  files $d/class $d/vendor $d/device $d/revision $d/uevent $d/numa_node $d/power/runtime_status
    $d/mem_info_* $d/product_name $d/unique_id $d/drm/*/dev $d/current_compute_partition;
  grep -qs suspended $d/power/runtime_status && continue;
  files $d/*_link_width $d/*_busy_percent $d/pp_dpm_?clk $d/hwmon/*/temp* $d/hwmon/*/power1_*
    $d/hwmon/*/freq?_input $d/hwmon/*/in1_label $d/tile0/gt0/freq0/*_freq $d/drm/card*/gt_*_mhz
    $d/hwmon/*/energy?_input $d/ras/umc_err_count $d/ras/aca_umc;
  title $d/gpu_metrics; head -c 4 $d/gpu_metrics 2>/dev/null;
done;
k=/sys/class/kfd/kfd/topology/nodes;
files $k/*/properties $k/*/gpu_id $k/*/name $k/*/mem_banks/*/properties
  /sys/class/accel/*/device/uevent /sys/class/accel/*/device/vendor;
for d in /dev/null /dev/kfd /dev/dri/renderD* /dev/accel/*; do
  [ -e $d ] || continue;
  title $d; if [ -r $d ] && [ -w $d ]; then echo granted; else echo denied; fi;
done;
smi=$(PATH=$PATH:/usr/lib/wsl/lib; command -v nvidia-smi);
[ -n "$smi" ] || exit 0;
limit=; command -v timeout >/dev/null && limit="timeout -s KILL $seconds";
title slices; $limit "$smi" -L;
[ $? = 137 ] && { title cards; echo "nothing within $seconds s"; exit 0; };
query() { $limit "$smi" $1 --format=csv,noheader,nounits 2>&1; };
)sh";

std::shared_ptr<os::Recording> split_files(std::string_view output) {
    constexpr std::string_view opening = "\n==> ";
    auto recording = std::make_shared<os::Recording>();
    recording->sealed = true;
    for (std::size_t at = output.find(opening); at != std::string_view::npos;) {
        const std::size_t start = at + opening.size();
        at = output.find(opening, start);
        const auto [title, content] = text::cut(output.substr(start, at - start), '\n');
        recording->files[std::string(title.substr(0, title.rfind(" <==")))] =
            content.substr(0, os::Machine::max_file_size);
        if (recording->files.size() > max_files) {
            throw Error(ErrorCode::invalid_input,
                        text::format("its reply contains more than {} files", max_files));
        }
    }
    return recording;
}

void read_cards(const probes::ProbeContext& context) {
    const auto older = context.machine.read("older cards");
    const std::string cards = older ? *older : context.machine.read("cards").value_or("");
    const std::string slices = context.machine.read("slices").value_or("");
    const std::string rows = context.machine.read("rows", max_rows_size).value_or("");
    const auto columns = nvidia::smi_columns(!older);
    const auto mig_column = std::ranges::find(columns, "mig.mode.current") - columns.begin();
    auto lines = text::lines(cards);
    lines.resize(std::min(lines.size(), max_devices_per_node));
    for (const std::string_view line : lines) {
        auto card = nvidia::parse_smi_card(line, columns, nullptr);
        if (!card) {
            if (!text::contains(line, "No devices were found")) {
                context.diagnose(Level::error, "driver_error",
                                 "nvidia-smi says: " + text::excerpt(line, 200),
                                 "run nvidia-smi there to see more");
            }
            continue;
        }
        nvidia::parse_smi_rows(rows, *card);
        if (text::trim(*(text::split(line, ',').begin() + mig_column)) == "Enabled") {
            nvidia::mark_sliced(*card);
            for (Device& slice : nvidia::parse_smi_slices(slices, *card)) {
                context.report(std::move(slice), Source::nvidia_smi);
            }
        }
        context.report(std::move(*card), Source::nvidia_smi);
    }
}

Inventory report_of(const probes::Probe& probe, const os::Machine& machine) {
    Inventory report;
    const probes::ProbeContext context(
        probe.name, machine, os::Deadline::max(), false, [&](Inventory more) {
            for (const Device& device : more.devices) {
                check_length(device.name);
                check_length(device.id);
            }
            std::ranges::move(more.devices, std::back_inserter(report.devices));
            std::ranges::move(more.diagnostics, std::back_inserter(report.diagnostics));
            if (report.devices.size() > max_devices_per_node) {
                throw Error(ErrorCode::invalid_input,
                            text::format("it reports more than {} devices", max_devices_per_node));
            }
        });
    if (probe.name == "nvml") {
        read_cards(context);
    } else if (probe.reads_only_kernel() && (probe.plan == nullptr || probe.plan(context).wanted)) {
        probe.run(context);
    }
    return report;
}

}  // namespace

std::string scan_script() {
    // The script is one line, because csh allows no line break inside quotes. Drivers before 510
    // reject the first query entirely, so a second one follows.
    return text::format(
        "{} title rows; query {}; title cards; query --query-gpu={} && exit; "
        "title \"older cards\"; query --query-gpu={}; exit 0",
        text::join(text::lines(kernel_script), " "), nvidia::smi_rows_query,
        text::join(nvidia::smi_columns(true), ","), text::join(nvidia::smi_columns(false), ","));
}

Member read_scan(std::string_view output) {
    const os::Machine machine = os::Machine::replay("", {}).recorded_in(split_files(output));
    if (!machine.exists("/proc/meminfo")) {
        throw Error(ErrorCode::unsupported, "it has neither berth nor Linux's /proc",
                    "install berth there");
    }
    std::vector<Inventory> reports;
    for (const probes::Probe& probe : probes::all()) {
        reports.push_back(report_of(probe, machine));
    }
    return {.node = {.name = machine.line("name").value_or(""),
                     .machine = discovery::machine_of(
                         machine.line("/proc/sys/kernel/random/boot_id").value_or(""))},
            .inventory = discovery::build_inventory(std::move(reports), machine)};
}

}  // namespace berth::remote
