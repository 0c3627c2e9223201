#include "api/page_seek.hpp"

#include "api/listing.hpp"
#include "base/text.hpp"

namespace berth::api {
namespace {

// Nothing unless it is a position as by_creation() writes them.
std::optional<store::Birth> birth_in(std::string_view token) {
  const size_t dot = token.find('.');
  if (dot == std::string_view::npos) return std::nullopt;
  const std::string_view id = token.substr(dot + 1);
  const auto index = static_cast<uint64_t>(parse_integer(token.substr(0, dot)).value_or(0));
  if (creation_position(index, id) != token) return std::nullopt;
  return store::Birth{index, store::lead_of(id)};
}

}  // namespace

std::optional<PageSeek> page_seek_of(const Call& call) {
  const Result<int64_t> per_page = call.integer("per_page");
  const Result<bool> reverse = call.flag("reverse");
  const Result<std::string> token = percent_decode(call.text("next_token"));
  if (!per_page || *per_page <= 0 || !reverse || !token) return std::nullopt;
  if (!call.text("filter").empty() || !call.text("prefix").empty()) return std::nullopt;
  const PageSeek seek{.start = birth_in(*token), .reverse = *reverse, .rows = static_cast<size_t>(*per_page)};
  return seek.start || token->empty() ? std::optional(seek) : std::nullopt;
}

}  // namespace berth::api
