#include "cli/shells.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "base/text.hpp"

namespace berth::cli {
namespace {

// Bash also splits words at "=" and ":", and replaces only the last piece, which is $2.
constexpr std::string_view bash_script = R"sh(_berth() {
  local line=${COMP_LINE:0:COMP_POINT} words answer word
  COMPREPLY=()
  read -ra words <<<"$line"
  [[ $line != *[[:space:]] ]] || words+=("")
  answer=$("${1/#\~/$HOME}" completion suggest -- "${words[@]:1}" 2>/dev/null)
  if (($? == 3)); then
    compopt -o default
    return
  fi
  local kept=${words[-1]%"$2"}
  while IFS=$'\t' read -r word _; do
    [[ -n $word ]] || continue
    printf -v word %q "${word#"$kept"}"
    COMPREPLY+=("$word")
  done <<<"$answer"
}

complete -F _berth berth
)sh";

constexpr std::string_view zsh_script = R"sh(#compdef berth

_berth() {
  local answer line word
  local -a suggestions
  answer=$(${~words[1]} completion suggest -- "${(@Q)words[2,CURRENT-1]}" "${(Q)PREFIX}" 2>/dev/null)
  if (($? == 3)); then
    compset -P '-*='
    _files
    return
  fi
  for line in ${(f)answer}; do
    word=${${${line%%$'\t'*}//\\/\\\\}//:/\\:}
    line=${line#*$'\t'}
    suggestions+=("$word${line:+:$line}")
  done
  _describe berth suggestions
}

if [[ $funcstack[1] == _berth ]]; then
  _berth "$@"
else
  (($+functions[compdef])) || { autoload -Uz compinit && compinit }
  compdef _berth berth
fi
)sh";

constexpr std::string_view fish_script = R"sh(function __berth_complete
    set -l words (commandline -opc)
    set -l begun (commandline -ct)
    set -l program (string replace -r '^~' $HOME -- $words[1])
    set -e words[1]
    $program completion suggest -- $words "$begun" 2>/dev/null
    if test $status -eq 3
        set -l lead (string match -r -- '^-[^=]*=' "$begun")
        for path in (__fish_complete_path (string replace -r -- '^-[^=]*=' '' "$begun"))
            printf '%s%s\n' "$lead" $path
        end
    end
end

complete -c berth -f -a '(__berth_complete)'
)sh";

constexpr std::array<Shell, 3> shells = {{
    {.name = "bash",
     .script = bash_script,
     .loader = R"sh(if command -v berth >/dev/null; then eval "$(berth completion script bash)"; fi)sh",
     .file = ".bashrc"},
    {.name = "fish",
     .script = fish_script,
     .loader = "if command -q berth; berth completion script fish | source; end",
     .directory_variable = "XDG_CONFIG_HOME",
     .default_directory = ".config",
     .file = "fish/config.fish"},
    {.name = "zsh",
     .script = zsh_script,
     .loader = R"sh(if command -v berth >/dev/null; then eval "$(berth completion script zsh)"; fi)sh",
     .directory_variable = "ZDOTDIR",
     .file = ".zshrc"},
}};

}  // namespace

std::span<const Shell> known_shells() {
  return shells;
}

std::string with_line(std::string_view text, std::string_view line) {
  if (std::ranges::count(split(text, '\n'), line) > 0) return std::string(text);
  return fmt::format("{}{}{}\n", text, text.empty() || text.ends_with('\n') ? "" : "\n", line);
}

std::string without_line(std::string_view text, std::string_view line) {
  std::vector<std::string_view> lines = split(text, '\n');
  std::erase(lines, line);
  return join(lines, "\n");
}

}  // namespace berth::cli
