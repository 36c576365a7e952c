// PyTorch's autograd, reduced to sizes. A tensor is counted while something refers to it, so code
// that mirrors a model's forward() finds the same peak as PyTorch.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

namespace berth::models::torch {

/// The bytes of one number.
inline constexpr int half = 2;
inline constexpr int single = 4;

/// Bytes, by what they hold.
struct Usage {
    double activations = 0;
    double gradients = 0;
    double cache = 0;

    [[nodiscard]] double total() const { return activations + gradients + cache; }
};

struct Storage;
struct Gradient;

struct Tensor {
    double count = 0;
    int size = half;
    std::shared_ptr<Storage> storage{};  ///< Null for weights, and for tensors too small to count.
    std::shared_ptr<Gradient> gradient{};  ///< Null if no gradient is needed.

    [[nodiscard]] double bytes() const { return count * size; }
};

/// The memory behaviour of one operation.
struct Operation {
    std::vector<Tensor> inputs{};
    double count = 0;  ///< `count` and `size` describe the result.
    int size = half;
    std::vector<Tensor> saved{};  ///< For the backward pass.
    bool saves_result = false;
    double backward_scratch = 0;  ///< In bytes.
};

class Tape {
public:
    using Block = std::function<Tensor(Tensor)>;

    struct Settings {
        bool records = false;  ///< False acts like torch.no_grad().
        bool autocast = false;

        /// The fraction of a parameter's gradient that is kept after it is computed.
        double gradient_share = 1;
    };

    /// The tape must outlive its tensors.
    explicit Tape(Settings settings);
    Tape(const Tape&) = delete;
    Tape& operator=(const Tape&) = delete;
    ~Tape();

    [[nodiscard]] Tensor empty(double count, int size);
    [[nodiscard]] static Tensor parameter(double count, int size, bool is_trained);

    /// As `x.requires_grad_()`.
    void require_gradient(Tensor& x) const;

    Tensor apply(const Operation& operation);
    Tensor cast(const Tensor& x, int size);

    /// Casts to `size` under autocast, and otherwise does nothing.
    Tensor autocast(const Tensor& x, int size);

    /// An elementwise operation that saves nothing, such as multiplying by a constant.
    Tensor scale(const Tensor& x);
    Tensor add(const Tensor& left, const Tensor& right);
    Tensor multiply(const Tensor& left, const Tensor& right);
    Tensor matmul(const Tensor& left, const Tensor& right, double count);
    Tensor dropout(const Tensor& x, bool is_on);

    /// A slice or an expansion, which shares the memory.
    Tensor view(const Tensor& x, double count);

    /// A copy that is never freed, like the KV cache.
    Tensor keep_in_cache(const Tensor& x);

    /// Runs the block now without saving anything, and again in the backward pass.
    Tensor checkpoint(const Block& block, const Tensor& x);

    /// Runs the block once, and counts what it leaves allocated `times` times, in both passes.
    Tensor repeat(double times, const Block& block, Tensor x);

    /// Frees the copies of parameters that autocast has kept.
    void leave_autocast();
    void backward(Tensor loss);

    [[nodiscard]] const Usage& now() const { return now_; }
    [[nodiscard]] const Usage& at_peak() const { return at_peak_; }
    [[nodiscard]] double most_activations() const { return most_activations_; }

private:
    friend struct Storage;
    struct Step;

    void change(double Usage::* part, double bytes);
    void add_times(const Usage& before, double times);
    Tensor record(const Operation& operation, Tensor result, bool is_elementwise, bool is_sum);
    void run_back_to(std::size_t first);
    void run(Step& step);
    void deliver(Gradient& gradient, Tensor value);

    Settings settings_;
    Usage now_;
    Usage at_peak_;
    double most_activations_ = 0;
    bool will_recompute_ = false;
    double times_ = 1;
    double kept_by_autocast_ = 0;
    std::vector<Step> steps_;
};

}  // namespace berth::models::torch
