#include "command.hpp"
#include "model_progress.hpp"
#include "parser.hpp"
#include "report.hpp"

namespace berth::app {
namespace {

Exit fail(const Invocation& invocation, const Error& error) {
    // In a job's log, the prefix separates berth's errors from the command's own output.
    invocation.err.paragraph(
        invocation.gives_commands_status ? "berth: error: " : "error: ", error.what(), Style::red);
    const auto* refusal = dynamic_cast<const Unsatisfied*>(&error);
    if (refusal != nullptr) {
        const bool may_be_elsewhere =
            invocation.need.location != Location::local &&
            (invocation.location_given || !invocation.options.nodes.empty());
        print_rejections(invocation.err, refusal->resolution(), may_be_elsewhere);
    }
    print_hint(invocation.err, error.hint());
    if (refusal != nullptr) {
        print_diagnostics(invocation, refusal->resolution().diagnostics);
    }
    if (invocation.json) {
        print_json(invocation, to_json(error));
    }
    return invocation.gives_commands_status ? Exit::not_run : settings::status_of(error);
}

Exit run(std::vector<std::string> arguments) {
    Invocation invocation;
    try {
        const std::optional<Command> command = parse_arguments(std::move(arguments), invocation);
        if (!command) {
            return Exit::yes;
        }
        // Without a model, `fit` applies the model options to its list of known models.
        if (invocation.model || command->name != "fit") {
            read_model_with_progress(invocation);
        }
        return command->run(invocation);
    } catch (const Error& error) {
        return fail(invocation, error);
    } catch (const std::exception& error) {
        return fail(invocation, Error(ErrorCode::system, error.what()));
    }
}

}  // namespace
}  // namespace berth::app

int main(int argc, char** argv) {
    using berth::app::Exit;
    try {
        berth::host_probes(argc, argv);
        return static_cast<int>(berth::app::run(berth::app::start_in_utf8(argc, argv)));
    } catch (const std::exception&) {
        // Not even the error could be written.
        return static_cast<int>(Exit::failure);
    }
}
