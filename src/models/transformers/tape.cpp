#include "models/transformers/tape.hpp"

#include <algorithm>
#include <utility>

namespace berth::models::torch {

struct Storage {
    Storage(Tape& owner, double size) : tape(owner), bytes(size) {
        tape.change(&Usage::activations, bytes);
    }
    Storage(const Storage&) = delete;
    Storage& operator=(const Storage&) = delete;
    ~Storage() { tape.change(&Usage::activations, -bytes); }

    Tape& tape;
    double bytes;
};

/// Where the gradient of one tensor is summed.
struct Gradient {
    double count = 0;
    int size = half;
    bool is_of_parameter = false;
    int uses_left = 0;
    Tensor sum{};
};

struct Tape::Step {
    std::shared_ptr<Gradient> result{};
    std::vector<std::shared_ptr<Gradient>> inputs{};
    std::vector<std::shared_ptr<Storage>> saved{};
    double scratch = 0;

    /// Gradients start with the result's shape and type, and are then summed or cast.
    bool is_elementwise = false;
    bool is_sum = false;  ///< The inputs share the result's gradient without a copy.
    std::function<void()> action{};
};

Tape::Tape(Settings settings) : settings_(settings) {}

Tape::~Tape() = default;

void Tape::change(double Usage::* part, double bytes) {
    now_.*part += bytes;
    at_peak_ = now_.total() > at_peak_.total() ? now_ : at_peak_;
    most_activations_ = std::max(most_activations_, now_.activations);
}

Tensor Tape::empty(double count, int size) {
    return {count, size, std::make_shared<Storage>(*this, count * size)};
}

Tensor Tape::parameter(double count, int size, bool is_trained) {
    return {count, size, nullptr,
            is_trained ? std::make_shared<Gradient>(Gradient{count, size, true}) : nullptr};
}

void Tape::require_gradient(Tensor& x) const {
    if (settings_.records && !x.gradient) {
        x.gradient = std::make_shared<Gradient>(Gradient{x.count, x.size});
    }
}

Tensor Tape::record(const Operation& operation, Tensor result, bool is_elementwise, bool is_sum) {
    if (!settings_.records) {
        return result;
    }
    Step step{
        .scratch = operation.backward_scratch, .is_elementwise = is_elementwise, .is_sum = is_sum};
    for (const Tensor& input : operation.inputs) {
        if (input.gradient) {
            ++input.gradient->uses_left;
            step.inputs.push_back(input.gradient);
        }
    }
    if (step.inputs.empty()) {
        return result;
    }
    for (const Tensor& each : operation.saved) {
        step.saved.push_back(each.storage);
    }
    if (operation.saves_result) {
        step.saved.push_back(result.storage);
    }
    require_gradient(result);
    step.result = result.gradient;
    steps_.push_back(std::move(step));
    return result;
}

Tensor Tape::apply(const Operation& operation) {
    return record(operation, empty(operation.count, operation.size), false, false);
}

Tensor Tape::cast(const Tensor& x, int size) {
    return x.size == size ? x : apply({{x}, x.count, size});
}

Tensor Tape::autocast(const Tensor& x, int size) {
    if (!settings_.autocast) {
        return x;
    }
    // Autocast's parameter cache keeps a copy that checkpointing would otherwise free.
    if (will_recompute_ && size < x.size && x.gradient && x.gradient->is_of_parameter) {
        change(&Usage::activations, x.count * size);
        kept_by_autocast_ += x.count * size * times_;
        return {x.count, size};
    }
    return cast(x, size);
}

void Tape::leave_autocast() {
    change(&Usage::activations, -std::exchange(kept_by_autocast_, 0));
}

Tensor Tape::scale(const Tensor& x) {
    return apply({{x}, x.count, x.size});
}

Tensor Tape::add(const Tensor& left, const Tensor& right) {
    Tensor sum = empty(std::max(left.count, right.count), std::max(left.size, right.size));
    return record({{left, right}}, std::move(sum), true, true);
}

Tensor Tape::multiply(const Tensor& left, const Tensor& right) {
    Tensor product = empty(std::max(left.count, right.count), std::max(left.size, right.size));
    return record({.inputs = {left, right},
                   .saved = {right.gradient ? left : Tensor{}, left.gradient ? right : Tensor{}}},
                  std::move(product), true, false);
}

Tensor Tape::matmul(const Tensor& left, const Tensor& right, double count) {
    const Tensor first = autocast(left, half);
    const Tensor second = autocast(right, half);
    return apply({{first, second},
                  count,
                  std::max(first.size, second.size),
                  {second.gradient ? first : Tensor{}, first.gradient ? second : Tensor{}}});
}

Tensor Tape::dropout(const Tensor& x, bool is_on) {
    return is_on ? apply({{x}, x.count, x.size, {empty(x.count, 1)}}) : x;
}

Tensor Tape::view(const Tensor& x, double count) {
    return record({{x}}, {count, x.size, x.storage}, false, false);
}

Tensor Tape::keep_in_cache(const Tensor& x) {
    change(&Usage::cache, x.bytes());
    return {x.count, x.size};
}

Tensor Tape::checkpoint(const Block& block, const Tensor& x) {
    settings_.records = false;
    will_recompute_ = true;
    Tensor result = block(x);
    settings_.records = true;
    will_recompute_ = false;
    require_gradient(result);
    const auto recompute = [this, block, x, incoming = result.gradient] {
        const std::size_t first = steps_.size();
        if (const auto gradient = block(x).gradient) {
            gradient->sum = std::exchange(incoming->sum, {});
        }
        run_back_to(first);
    };
    steps_.push_back({.action = recompute});
    return result;
}

void Tape::add_times(const Usage& before, double times) {
    now_ = {now_.activations + (times * (now_.activations - before.activations)),
            now_.gradients + (times * (now_.gradients - before.gradients)),
            now_.cache + (times * (now_.cache - before.cache))};
}

Tensor Tape::repeat(double times, const Block& block, Tensor x) {
    const auto before_backward = std::make_shared<Usage>();
    steps_.push_back({.action = [=, this] { add_times(*before_backward, times - 1); }});
    const Usage before = now_;
    times_ = times;
    x = block(x);
    times_ = 1;
    add_times(before, times - 1);
    steps_.push_back({.action = [=, this] { *before_backward = now_; }});
    return x;
}

void Tape::deliver(Gradient& gradient, Tensor value) {
    gradient.sum = gradient.sum.storage ? empty(gradient.count, gradient.size) : value;
    value = {};
    if (--gradient.uses_left == 0 && gradient.is_of_parameter) {
        const double bytes = std::exchange(gradient.sum, {}).bytes();
        change(&Usage::gradients, bytes * settings_.gradient_share);
    }
}

void Tape::run(Step& step) {
    Tensor incoming = std::exchange(step.result->sum, {});
    if (!incoming.storage) {
        return;
    }
    Tensor scratch = empty(step.scratch, 1);
    std::vector<Tensor> outgoing;
    for (const auto& input : step.inputs) {
        if (!step.is_elementwise) {
            outgoing.push_back(empty(input->count, input->size));
        } else {
            outgoing.push_back(step.is_sum ? incoming : empty(incoming.count, incoming.size));
        }
    }
    scratch = {};
    incoming = {};
    for (std::size_t index = 0; index < outgoing.size(); ++index) {
        const Gradient& input = *step.inputs[index];
        if (outgoing[index].count != input.count || outgoing[index].size != input.size) {
            outgoing[index] = empty(input.count, input.size);
        }
    }
    step.saved.clear();
    for (std::size_t index = 0; index < outgoing.size(); ++index) {
        deliver(*step.inputs[index], std::move(outgoing[index]));
    }
}

void Tape::run_back_to(std::size_t first) {
    while (steps_.size() > first) {
        Step step = std::move(steps_.back());
        steps_.pop_back();
        step.action ? step.action() : run(step);
    }
}

void Tape::backward(Tensor loss) {
    if (loss.gradient) {
        loss.gradient->sum = empty(loss.count, loss.size);
    }
    loss = {};
    run_back_to(0);
}

}  // namespace berth::models::torch
