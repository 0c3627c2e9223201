#include "cli/listing.hpp"

#include "base/shell.hpp"

namespace berth::cli {

std::string next_page_hint(const std::string& token) {
  return "\nThere is more. For the next page, add: -page-token=" + for_shell(token);
}

Result<int> print_list(Session& session, const Target& list, Order order, const ListRenderer& render) {
  const Arguments& arguments = session.arguments();
  if (const auto size = arguments.integer("per-page"); !size) return size.error();
  const Result<Reply> page = session.api().get(list.with("filter", arguments.text("filter"))
                                                   .with("per_page", arguments.text("per-page"))
                                                   .with("next_token", arguments.text("page-token")));
  if (!page) return page.error();
  const Result<std::string> json = order == Order::newest_first ? newest_first(page->body) : page->body;
  if (!json) return json.error();

  Output& output = session.output();
  if (arguments.on("json")) {
    if (const auto checked = decode<std::vector<RawJson>>(*json); !checked) return checked.error();
    output.json(*json);
  } else {
    const Result<std::string> text = render(*json);
    if (!text) return text.error();
    if (!text->empty()) output.say(*text);
  }
  if (page->next_token.empty()) return exit_success;
  if (arguments.on("json") || arguments.on("quiet")) {
    output.warn(next_page_hint(page->next_token));
  } else {
    output.say(next_page_hint(page->next_token));
  }
  return exit_success;
}

Status refuse_list_flags(const Arguments& arguments) {
  for (const Flag& flag : {filter_flag, per_page_flag, page_token_flag}) {
    if (arguments.given(flag.name))
      return invalid("-{} is for lists, and cannot be used with an ID", flag.name);
  }
  return {};
}

}  // namespace berth::cli
