// The peak of a step of Trainer is the largest of the forward pass, the loss, the backward pass and
// the update. It is made of these parts:
// - Weights, in the chosen type. QLoRA stores linear layers in 4.13 bits, and the rest in 32.
// - Adapters, in 32 bits. Each adapter saves its own 16-bit copy of its input.
// - Activations: what each operation saves for the backward pass, with autocast's copies. With
//   checkpointing, only each layer's input and the work of one layer.
// - Attention: a padded batch, or a sequence as long as the sliding window, makes each layer save a
//   mask and repeat its keys. Eager attention saves every head's scores.
// - Experts: each token is copied for each of its experts. LoRA on experts makes a merged copy of
//   their weights.
// - The loss: three 32-bit tensors of tokens x vocabulary. An encoder has the head that its config
//   names, which predicts masked tokens or else classifies.
// - Gradients, in the parameters' type. With accumulation they stay through the passes.
// - The optimizer. AdamW keeps two copies of the trained parameters, and `adamw_torch` takes a
//   third during the update. 8-bit AdamW keeps two bytes for each parameter, and eight for an
//   embedding's. SGD and Adafactor keep almost nothing, but Adafactor's update needs 32-bit copies
//   of its largest parameter.
// - DDP adds a second copy of the gradients. FSDP keeps a share of the weights, gradients and
//   optimizer, plus two whole layers, the embeddings and the head.
//
// IBM's published runs on A100s decided two rules for FSDP: 16-bit weights stay in 16 bits, and
// QLoRA's activations are in 32 bits.
#include "models/transformers/step.hpp"

#include "models/transformers/forward.hpp"

#include <algorithm>

namespace berth::models::torch {
namespace {

StepMemory memory_of_inference(const Architecture& model, const ModelOptions& options) {
    Tape tape({});
    const Parameters parameters(model, options);
    Forward(tape, model, parameters, options).infer();
    const double weights = parameters.totals.weights;
    const Usage& peak = tape.at_peak();
    return {{.weights = weights, .activations = peak.activations, .cache = peak.cache},
            {.weights = weights, .activations = tape.most_activations(), .cache = tape.now().cache},
            weights};
}

/// Models a step after the first, so the optimizer state exists. The peak is in the passes or in
/// the update.
StepMemory memory_of_training(const Architecture& model, const ModelOptions& options) {
    const double gpus = *options.count;
    const double share = shards(options) ? 1 / gpus : 1;
    // FSDP computes gradients in 16 bits, and keeps its shard in the weights' own type.
    const bool widens =
        shards(options) && options.train == TrainMethod::full && options.dtype == Dtype::fp32;
    const bool accumulates = options.accumulation > 1;
    Tape tape({.records = true,
               .autocast = true,
               .gradient_share = accumulates ? 0 : share * (widens ? 2 : 1)});
    const Parameters parameters(model, options);
    Forward forward(tape, model, parameters, options);
    Tensor loss = forward.loss();
    tape.leave_autocast();
    tape.backward(std::move(loss));

    const Totals& totals = parameters.totals;
    // DDP keeps a second copy of the gradients, in the buckets that it sends.
    const double buckets = gpus > 1 && !shards(options) ? totals.gradients : 0;
    const double gradients = totals.gradients * share;
    const Parts persistent{.weights = totals.weights * share,
                           .gradients = buckets,
                           .optimizer = totals.optimizer_state * share};

    Parts passes = persistent;
    passes.activations = tape.at_peak().activations;
    passes.gradients += accumulates ? gradients : tape.at_peak().gradients;
    if (shards(options)) {
        // FSDP gathers the weights outside the layers, the current layer and the next one.
        passes.weights += totals.outside_layers + (2 * totals.largest_layer);
        // Between updates, Trainer does not shard the gradients.
        passes.gradients += accumulates ? totals.gradients - gradients : 0;
    }
    Parts update = persistent;
    update.gradients += gradients;
    update.optimizer += totals.optimizer_scratch * share;
    return {passes.total() > update.total() ? passes : update,
            {passes.weights, std::max(passes.gradients, update.gradients), persistent.optimizer,
             tape.most_activations()},
            persistent.total()};
}

}  // namespace

StepMemory memory_of_step(const Architecture& model, const ModelOptions& options) {
    return options.train ? memory_of_training(model, options) : memory_of_inference(model, options);
}

}  // namespace berth::models::torch
