// Each script asks `berth __complete` what to offer, and never evaluates the answer. After "--" it
// hands over to the shell, which completes the job's own command.
#include "describe/describe.hpp"

namespace berth::app {
namespace {

constexpr std::string_view bash_script = R"script(# bash completions for berth
_berth() {
    local program=$1 index
    local -a answer
    COMPREPLY=()
    for ((index = 2; index < COMP_CWORD; index++)); do
        if [[ ${COMP_WORDS[index]} == -- ]]; then
            ((index == COMP_CWORD - 1)) && mapfile -t COMPREPLY < <(compgen -c -- "$2")
            compopt -o default
            return 0
        fi
    done
    type -P "$program" >/dev/null || program=berth
    mapfile -t answer < <(
        command "$program" __complete "${COMP_LINE:0:COMP_POINT}" "$2" 2>/dev/null </dev/null
    )
    case ${answer[0]-} in
    files) compopt -o default ;;
    folders) compopt -o dirnames ;;
    values) COMPREPLY=("${answer[@]:1}") ;;
    esac
    return 0
}
complete -F _berth berth
)script";

constexpr std::string_view zsh_script = R"script(#compdef berth
_berth() {
    local program=$words[1] mark=${words[(i)--]} line="${words[1,CURRENT-1]} $QIPREFIX$PREFIX" row
    local -a answer values shown expl
    if ((mark < CURRENT)); then
        shift $mark words
        ((CURRENT -= mark))
        _normal
        return
    fi
    whence -p -- "$program" >/dev/null || program=berth
    answer=("${(@f)$(command "$program" __complete "$line" 2>/dev/null </dev/null)}")
    case $answer[1] in
    files) compset -P 1 '--*='; _files ;;
    folders) compset -P 1 '--*='; _files -/ ;;
    values)
        for row in "${(@)answer[2,-1]}"; do
            values+=("${row%%$'\t'*}")
            printf -v row '%-24s  %s' "$values[-1]" "${row#*$'\t'}"
            shown+=("$row")
        done
        _wanted values expl value compadd -M 'm:{a-zA-Z}={A-Za-z} l:|=*' -l -d shown -a values
        ;;
    esac
}
if [[ $funcstack[1] == _berth ]]; then
    _berth "$@"
else
    compdef _berth berth
fi
)script";

constexpr std::string_view fish_script = R"script(# fish completions for berth
function __berth_complete
    set -l words (commandline -opc)
    set -l typed (commandline -ct)
    if set -l mark (contains -i -- -- $words)
        set -e words[1..$mark]
        complete -C (string join -- ' ' (string escape -- $words) "$typed")
        return
    end
    set -l program (command -s -- $words[1]; or command -s berth); or return
    set -l line (string join -- ' ' (string escape -- $words) "$typed")
    set -l answer ($program __complete "$line" 2>/dev/null </dev/null)
    switch "$answer[1]"
        case files
            complete -C "__berth_no_such_command $typed"
        case folders
            complete -C "__berth_no_such_command $typed" | string match -r '.*/$'
        case values
            string join \n -- $answer[2..]
    end
end
complete -c berth -f -a '(__berth_complete)'
)script";

}  // namespace

std::string_view completion_script(std::string_view shell) {
    if (shell == "bash") {
        return bash_script;
    }
    if (shell == "zsh") {
        return zsh_script;
    }
    return shell == "fish" ? fish_script : "";
}

}  // namespace berth::app
