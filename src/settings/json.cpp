#include "settings/json.hpp"

#include "core/answers.hpp"

namespace berth::json {
namespace {

struct ServeAnswer {
    std::string name;
    std::string url;
};

Table<ServeAnswer> table_of(Tag<ServeAnswer>) {
    static constexpr std::array rows{
        row<&ServeAnswer::name>("name", "The name of the node."),
        row<&ServeAnswer::url>("url", "The address at which the server listens."),
    };
    return {"ServeAnswer", "A server that has started to listen.", rows};
}

struct CompletionsAnswer {
    std::string script;
};

Table<CompletionsAnswer> table_of(Tag<CompletionsAnswer>) {
    static constexpr std::array rows{
        row<&CompletionsAnswer::script>("script", "The script for the shell to load."),
    };
    return {"CompletionsAnswer", "A shell's completion script.", rows};
}

}  // namespace

const Type& serve_answer_type() {
    return type_of<ServeAnswer>;
}

const Type& completions_answer_type() {
    return type_of<CompletionsAnswer>;
}

}  // namespace berth::json

namespace berth::settings {

std::string listening_to_json(const std::string& name, const std::string& url) {
    return json::document_of(json::ServeAnswer{name, url});
}

std::string completions_to_json(const std::string& script) {
    return json::document_of(json::CompletionsAnswer{script});
}

}  // namespace berth::settings
