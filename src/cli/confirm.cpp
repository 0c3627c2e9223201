#include "cli/confirm.hpp"

#include <optional>
#include <string>

#include "base/text.hpp"

namespace berth::cli {

Result<bool> confirm(Session& session, std::string_view question) {
  session.console().write(Stream::out, single_line(fmt::format("{} [y/N] ", question)));
  const std::optional<std::string> line = session.console().read_line();
  if (!line) {
    session.output().say("");
    return invalid("nobody answered; to go ahead without being asked, give -yes");
  }
  const std::string answer = to_lower(trim(*line));
  if (answer == "y" || answer == "yes") return true;
  if (answer.empty() || answer == "n" || answer == "no") return false;
  return invalid("the answer was neither y nor n");
}

}  // namespace berth::cli
