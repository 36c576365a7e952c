// A use of what berth 0.2.0 added. usage: program FOLDER MODEL SCRATCH CHECKPOINT
// It needs an empty job store, a machine with two idle NVIDIA GPUs of 24 GiB, and a kubectl whose
// cluster has a GPU.
#include <berth/berth.hpp>

#include <algorithm>
#include <iostream>
#include <thread>

using namespace berth::literals;
using namespace std::chrono_literals;
using berth::JobState;
using Texts = std::vector<std::string>;

namespace {

int failures = 0;

void expect(bool holds, const char* claim, int line) {
    if (!holds) {
        std::cerr << "line " << line << ": " << claim << '\n';
        ++failures;
    }
}

#define EXPECT(...) expect(static_cast<bool>(__VA_ARGS__), #__VA_ARGS__, __LINE__)

bool has(const std::string& text, std::string_view part) {
    return text.find(part) != std::string::npos;
}

/// The values' names, each of which must parse back to its value.
template <class Enum>
std::string names_of(std::initializer_list<Enum> values) {
    std::string names;
    for (const Enum value : values) {
        EXPECT(berth::parse<Enum>(berth::to_string(value)) == value);
        names.append(names.empty() ? "" : " ").append(berth::to_string(value));
    }
    return names;
}

void use_enums() {
    using berth::Dtype, berth::Engine, berth::LinkKind, berth::ModelKind, berth::Optimizer,
        berth::OverLimit, berth::Sharding, berth::TrainMethod;
    EXPECT(names_of({LinkKind::nvlink, LinkKind::xgmi, LinkKind::pcie_switch, LinkKind::host_bridge,
                     LinkKind::same_numa_node, LinkKind::across_sockets}) ==
           "nvlink xgmi pcie_switch host_bridge same_numa_node across_sockets");
    EXPECT(names_of({Engine::transformers, Engine::diffusers, Engine::mlx, Engine::onnxruntime,
                     Engine::ollama}) == "transformers diffusers mlx onnxruntime ollama");
    EXPECT(names_of({ModelKind::generator, ModelKind::encoder, ModelKind::encoder_decoder,
                     ModelKind::vision, ModelKind::speech, ModelKind::pipeline}) ==
           "generator encoder encoder_decoder vision speech pipeline");
    EXPECT(names_of({TrainMethod::full, TrainMethod::lora, TrainMethod::qlora}) ==
           "full lora qlora");
    EXPECT(names_of({Dtype::bf16, Dtype::fp16, Dtype::fp32}) == "bf16 fp16 fp32");
    EXPECT(names_of({Sharding::ddp, Sharding::fsdp}) == "ddp fsdp");
    EXPECT(names_of({Optimizer::adamw_torch_fused, Optimizer::adamw_torch,
                     Optimizer::adamw_bnb_8bit, Optimizer::adafactor, Optimizer::sgd}) ==
           "adamw_torch_fused adamw_torch adamw_bnb_8bit adafactor sgd");
    EXPECT(names_of({JobState::waiting, JobState::running, JobState::succeeded, JobState::failed,
                     JobState::timed_out, JobState::cancelled, JobState::lost}) ==
           "waiting running succeeded failed timed_out cancelled lost");
    EXPECT(names_of({OverLimit::warn, OverLimit::kill}) == "warn kill");
}

void use_facts(const berth::Inventory& saved) {
    const berth::Device card = berth::find_device(saved, "cuda:1");
    EXPECT(berth::short_name(card) == "cuda:1");
    EXPECT(berth::short_name(card, true) == "capture/cuda:1");
    EXPECT(has(berth::display_name(card), "RTX 3090"));
    EXPECT(card.local_cpus == "0-1" && card.lease_count == 1 && card.metrics.energy_j == 7200.5);
    EXPECT(card.links->at(0) == berth::Link{.to = berth::find_device(saved, "cuda:0").id,
                                            .kind = berth::LinkKind::nvlink,
                                            .count = 4});
    EXPECT(has(berth::topology_to_json(saved), "\"nvlink\""));

    const berth::Process& process = card.processes->at(0);
    EXPECT(process.user == "made-up" && process.leased == true);
    EXPECT(process.lease == saved.leases.at(0).id);
    EXPECT(saved.leases.at(0).job == "1.1" && saved.leases.at(1).place == 1);
    EXPECT(has(berth::leases_to_json(saved), "\"fine-tune\""));

    const berth::MemorySplit split = berth::split_memory(card.memory).value();
    EXPECT(split.used == 6_GiB && split.leased == 4_GiB && split.free == 14_GiB);
    EXPECT(berth::idle_memory(card) == 6_GiB);

    const berth::Xid xid{.code = 31, .count = 2, .last_at = "2026-12-31T12:00:00Z"};
    const berth::Errors errors{.uncorrected_ecc = 2,
                               .lifetime_uncorrected_ecc = 7,
                               .row_remap_pending = true,
                               .row_remap_failed = false,
                               .xids = std::vector{xid}};
    EXPECT(berth::find_device(saved, "GPU-03c0ffee").errors == errors);

    const berth::Resolution pair = berth::resolve(saved, {.count = 2, .linked = true});
    EXPECT(pair.devices.size() == 2 && !berth::lacks_pin(pair, saved));
    EXPECT(std::ranges::count(pair.rejected, "cpu", &berth::Rejection::short_name) == 1);

    EXPECT(has(berth::catalog_devices("4090").devices.at(0).name, "4090"));
    EXPECT(berth::catalog_devices().devices.size() > berth::catalog_devices("4090").devices.size());
}

void use_watcher(const berth::Options& saved) {
    berth::Watcher watcher(saved, "box", 100ms);
    EXPECT(watcher.interval() == 100ms);
    const berth::Device card = berth::find_device(*watcher.own(), "cuda:1");
    EXPECT(card.node == "box" && !watcher.idle_seconds(card));
    watcher.start();
    while (!watcher.idle_seconds(card)) {
        std::this_thread::sleep_for(10ms);
    }
    EXPECT(watcher.fleet()->devices.size() == watcher.own()->devices.size());

    const std::vector<berth::Sample> history = watcher.history(card.key());
    const berth::Sample& latest = history.back();
    EXPECT(history.size() <= berth::Watcher::max_samples && history.front().time < latest.time);
    EXPECT(latest.utilization_ratio == 0.0F && latest.temperature_c == 41.0F);
    EXPECT(latest.idle_bytes == 6_GiB && latest.idle_seconds > 0);

    const berth::Health health = watcher.health();
    EXPECT(!health.problem && health.age_seconds >= 0 && health.resting.empty());
    EXPECT(has(berth::to_json(health), "\"age_seconds\""));
    EXPECT(has(berth::to_json(watcher), "box") && has(berth::to_json(watcher, "3090"), "3090"));
    EXPECT(watcher.stop(60s));
}

void use_training(const berth::Inventory& machine, const std::string& checkpoint) {
    const berth::ModelOptions how{.count = 2,
                                  .dtype = berth::Dtype::bf16,
                                  .packed = true,
                                  .train = berth::TrainMethod::lora,
                                  .batch = 2,
                                  .sequence = 128,
                                  .gradient_checkpointing = true,
                                  .optimizer = berth::Optimizer::adamw_torch,
                                  .accumulation = 4,
                                  .lora_rank = 8,
                                  .lora_targets = {"q_proj", "v_proj"},
                                  .sharding = berth::Sharding::fsdp};
    const berth::Variant variant =
        berth::fit(machine, berth::Model(checkpoint, how, {}, 60s)).variants.at(0);
    EXPECT(variant.options.engine == berth::Engine::transformers && variant.options.lora_rank == 8);
    EXPECT(variant.model.kind == berth::ModelKind::generator && !variant.model.base);
    EXPECT(variant.memory.gradients_bytes > 0_KiB && variant.memory.optimizer_bytes > 0_KiB);
    EXPECT(variant.memory.activations_bytes > 0_KiB && !variant.assumed_calls.empty());

    const berth::Placement& placement = variant.placements.at(0);
    EXPECT(placement.devices.size() == 2 && placement.argv.empty());
    EXPECT(placement.max_batch >= 2 && placement.max_sequence >= 128U);
    const berth::PlacedPart& part = placement.devices.at(0);
    EXPECT(part.gradients_bytes + part.optimizer_bytes <= part.compute_bytes);
}

void use_models(const std::string& checkpoint) {
    const berth::Inventory machine =
        berth::discover({.assume = {"2x RTX 4090"}, .assume_ram = 64_GiB});
    EXPECT(berth::find_device(machine, "cpu").memory.total_bytes == 64_GiB);
    use_training(machine, checkpoint);

    const berth::Variant quantised =
        berth::fit(machine, berth::Model(checkpoint, {.quant = "Q8_0"})).variants.at(0);
    EXPECT(quantised.model.quantization == "Q8_0");
    const berth::Placement& placement = quantised.placements.at(0);
    EXPECT(placement.least_tokens_per_second > 0 && placement.prompt_tokens_per_second > 0);
    EXPECT(placement.least_tokens_per_second <= placement.most_tokens_per_second);
    EXPECT(placement.full_context_tokens_per_second > 0);

    EXPECT(berth::fit_known_models(machine).variants.at(0).fits == true);
    EXPECT(berth::fit_known_models(machine, {.context = 512}).variants.at(0).options.context ==
           512U);
}

void check_failed_job(const berth::JobRecord& job) {
    EXPECT(job.id == "1.2" && job.label == "sweep" && job.parameters.at("status") == "3");
    EXPECT(job.argv.back() == "echo out 3; exit 3" && job.last_line == "out 3" && job.log);
    EXPECT(job.state == JobState::failed && job.reason);
    EXPECT(job.exit_status == 3 && job.attempts == 2);
    EXPECT(!job.node.empty() && job.devices.size() == 1 && job.device_names == Texts{"cuda:1"});
    EXPECT(job.reserved_vram_bytes == 2_GiB && job.peak_vram_bytes.value_or(0_KiB) == 0_KiB);
    EXPECT(job.peak_ram_bytes > 0_KiB && job.run_seconds >= 0);
    EXPECT(job.submitted_at.ends_with('Z') && job.started_at && job.ended_at);
    EXPECT(!job.place && !job.url && !job.remote_id && !job.stale);
}

void check_sum(const berth::Submission& sum) {
    EXPECT(sum.id == "1" && sum.label == "sweep" && has(sum.command.back(), "{status}"));
    EXPECT(sum.size == 2 && sum.counts.at(JobState::failed) == 1);
    EXPECT(sum.count(JobState::succeeded) == 1 && sum.unfinished() == 0);
    EXPECT(sum.peak_vram_bytes.value_or(0_KiB) == 0_KiB && sum.run_seconds >= 0);
    EXPECT(sum.remaining_seconds.value_or(0) == 0 && sum.urls.empty() && sum.stale == 0);
}

void use_sweep(const berth::Options& options) {
    const berth::Parameter status{.name = "status", .values = {"0", "3"}};
    EXPECT(berth::parse_parameter("status=0,3").values == status.values);
    EXPECT(berth::max_sweep_size >= 100'000);
    const berth::Job job{.command = {"/bin/sh", "-c", "echo out {status}; exit {status}"},
                         .reserve = {.label = "sweep"}};
    const berth::Sweep sweep{.each = {status}, .at_once = 1, .retries = 1, .most_returned = 2};
    const berth::JobList stored =
        berth::submit({.vram = 2_GiB, .only = {"cuda:1"}}, job, sweep, options);
    EXPECT(stored.jobs.size() == 2 && std::ranges::count(stored.hints, "") == 0);

    const auto on_message = [](const std::string& message) { EXPECT(!message.empty()); };
    const berth::WaitOptions how{
        .on_progress = [](const berth::Submission& sum) { EXPECT(sum.size == 2); },
        .on_message = on_message};
    const berth::JobList finished = berth::wait_for_jobs({"sweep"}, how, options);
    check_failed_job(finished.jobs.at(1));
    check_sum(finished.submissions.at(0));
    EXPECT(has(berth::to_json(finished), "\"exit_status\""));

    std::string output;
    const auto take = [&](const berth::JobRecord& from, std::string_view piece) {
        EXPECT(from.id == "1.1");
        output += piece;
    };
    const berth::LogOptions follow{.follow = true, .stop = {}, .on_message = on_message};
    berth::read_logs("1.1", take, follow, options);
    EXPECT(has(output, "out 0\n"));

    const berth::JobQuery failed{.all = true, .state = JobState::failed, .most_of_a_state = 1};
    EXPECT(berth::list_jobs(failed, options).jobs.at(0).id == "1.2");
    EXPECT(berth::list_jobs({.names = {"1"}, .fetch_logs = true}).jobs.size() == 2);
    EXPECT(berth::retry_jobs({"sweep"}, options).jobs.at(0).id == "1.2");
    EXPECT(berth::wait_for_jobs().jobs.back().attempts > 2);
}

void use_cancellation(const berth::Options& options) {
    const berth::Job job{.command = {"/bin/sleep", "600"}};
    const std::string id = berth::submit({}, job, {.after = {"1.1"}}, options).submissions.at(0).id;
    std::stop_source stop;
    stop.request_stop();
    try {
        berth::wait_for_jobs({id}, {.stop = stop.get_token()});
        EXPECT(false);
    } catch (const berth::Error& error) {
        EXPECT(error.code() == berth::ErrorCode::cancelled);
    }
    EXPECT(berth::cancel_jobs({id}, options).jobs.at(0).state == JobState::cancelled);
    EXPECT(berth::clean_jobs(24h, options).jobs.empty());
    EXPECT(berth::clean_jobs().submissions.size() == 2 && berth::list_jobs().jobs.empty());
}

void use_dry_run(const berth::Options& options) {
    const berth::Job job{.command = {"/bin/true"},
                         .on_terminal = false,
                         .end_with_connection = false,
                         .auto_vram = true};
    const berth::Dispatch here = berth::dry_run({.only = {"cuda:1"}}, job, options);
    EXPECT(here.url.empty() && here.resolution.target && !here.must_wait);
    EXPECT(here.argv == job.command && here.environment.contains("CUDA_VISIBLE_DEVICES"));
    EXPECT(has(berth::to_json(here), "\"argv\""));

    const berth::Dispatch there = berth::dry_run({.location = berth::Location::network},
                                                 {.command = job.command, .image = "made-up/image"},
                                                 {.timeout = 60s, .nodes = {"kubernetes:"}});
    EXPECT(there.url == "kubernetes:" && has(there.manifest, "made-up/image"));
}

berth::JobResult use_run(const berth::Options& options) {
    std::string lease;
    const berth::Job job{
        .command = {"/bin/sh", "-c", "[ -n \"$BERTH_LEASE\" ]"},
        .bind_cpus = true,
        .on_message = [](const std::string& message) { EXPECT(!message.empty()); },
        .on_lease = [&](const berth::Lease& held) { lease = berth::to_json(held); },
        .time_limit = 1h,
        .over_limit = berth::OverLimit::kill};
    berth::JobResult result = berth::run({.vram = 2_GiB}, job, options);
    EXPECT(result.status == 0 && result.signal == 0 && result.problem.empty());
    EXPECT(!result.timed_out && result.duration >= 0ms && has(lease, "BERTH_LEASE"));
    EXPECT(result.reserved_vram_bytes == 2_GiB && result.suggested_vram_bytes < 24_GiB);
    EXPECT(result.peak_vram_bytes.value_or(0_KiB) == 0_KiB && result.peak_ram_bytes > 0_KiB);
    return result;
}

}  // namespace

int main(int argc, char** argv) {
    try {
        berth::host_probes(argc, argv);
        const Texts arguments(argv, argv + argc);
        const berth::Options saved{.timeout = 60s, .from = arguments.at(1) + "/inventory.json"};
        const berth::Options patient{.timeout = 60s};
        use_enums();
        use_facts(berth::discover(saved));
        use_watcher(saved);
        use_models(arguments.at(4));
        use_sweep(patient);
        use_cancellation(patient);
        use_dry_run(patient);
        // run() takes over the process's signals and children, so it comes last.
        const berth::JobResult result = use_run(patient);
        if (failures == 0) {
            berth::exit_like(result);
        }
    } catch (const std::exception& error) {
        std::cerr << error.what() << '\n';
    }
    return 1;
}
