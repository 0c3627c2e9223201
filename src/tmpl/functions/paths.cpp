#include <array>

#include <fmt/core.h>
#include <re2/re2.h>

#include "base/text.hpp"
#include "tmpl/function.hpp"
#include "tmpl/strings.hpp"

// Paths and URLs, as text.
namespace berth::tmpl {
namespace {

Value cleaned_path(Heap& heap, std::string_view path) {
  const bool is_rooted = path.starts_with('/');
  std::vector<std::string_view> steps;
  for (const Value& part : split_text(heap, path, "/").items()) {
    const std::string_view step = part.as_string();
    if (step == ".." && !steps.empty() && steps.back() != "..") {
      steps.pop_back();
    } else if (!step.empty() && step != "." && !(step == ".." && is_rooted)) {
      steps.push_back(step);
    }
  }
  if (steps.empty() && !is_rooted) return Value::view(".");
  return heap.string((is_rooted ? "/" : "") + join(steps, "/"));
}

Value last_step(Call& call) {
  if (call.text(0).empty()) return Value::view(".");
  const std::string_view path = call.text(0).substr(0, call.text(0).find_last_not_of('/') + 1);
  return Value::view(path.empty() ? "/" : path.substr(path.rfind('/') + 1));
}

Value extension_of(Call& call) {
  const std::string_view path = call.text(0);
  const size_t last = path.find_last_of("./");
  return Value::view(last != std::string_view::npos && path[last] == '.' ? path.substr(last) : "");
}

Value split_url(Call& call) {
  static const RE2 grammar(
      R"((?:([A-Za-z][A-Za-z0-9+.-]*):)?)"
      R"((?://(?:([^/?#]*)@)?((?:\[([^\]/?#]*)\]|([^/?#: ]*))(?::\d*)?)(/[^?#]*)?|([^?#]*)))"
      R"((?:\?([^#]*))?(?:#(.*))?)");
  call.heap().spend(50 + 4 * call[0].size());
  std::array<std::string, 9> parts;
  auto& [scheme, user, host, bracketed, name, path, bare, query, fragment] = parts;
  const bool matches = RE2::FullMatch(std::string(call.text(0)), grammar, &scheme, &user, &host, &bracketed,
                                      &name, &path, &bare, &query, &fragment);
  const bool is_opaque = !scheme.empty() && !bare.starts_with('/');
  const std::optional<std::string> plain_path = unescape_url(is_opaque ? path : path + bare);
  const std::optional<std::string> plain_fragment = unescape_url(fragment);
  if (!matches || bare.starts_with("//") || bare.starts_with(':') || !plain_path || !plain_fragment)
    call.refuse(0, "is not a URL");
  const Value url = call.heap().map();
  const auto put = [&](std::string_view key, const std::string& text) {
    call.heap().set(url, key, call.string(text));
  };
  put("scheme", to_lower(scheme));
  put("userinfo", user);
  put("host", host);
  put("hostname", bracketed + name);
  put("path", *plain_path);
  put("opaque", is_opaque ? bare : "");
  put("query", query);
  put("fragment", *plain_fragment);
  return url;
}

Value join_url(Call& call) {
  const auto part = [&](std::string_view key) {
    const Value* found = call[0].find(key);
    if (found != nullptr && found->kind() != Kind::string) call.refuse(0, "has a part that is not a string");
    const std::string_view text = found == nullptr ? "" : found->as_string();
    call.heap().spend(text.size());
    return std::string(text);
  };
  const std::string user = part("userinfo");
  const std::string authority = (user.empty() ? "" : user + "@") + part("host");
  const std::string path = escape_url(part("path"), "$&+,/:;=@");
  std::string url = part("scheme").empty() ? "" : part("scheme") + ":";
  if (!part("opaque").empty()) {
    url += part("opaque");
  } else {
    if (!authority.empty() || (!url.empty() && !path.empty())) url += "//" + authority;
    url += (authority.empty() || path.empty() || path.starts_with('/') ? "" : "/") + path;
  }
  if (!part("query").empty()) url += "?" + part("query");
  if (!part("fragment").empty()) url += "#" + escape_url(part("fragment"), "$&+,/:;=?@!()*");
  return call.string(std::move(url));
}

constexpr auto path_table = std::to_array<Function>({
    {"sprig_base sprig_osBase", "s", last_step},
    {"sprig_dir sprig_osDir", "s",
     [](Call& call) {
       return cleaned_path(call.heap(), call.text(0).substr(0, call.text(0).rfind('/') + 1));
     }},
    {"sprig_clean sprig_osClean", "s", [](Call& call) { return cleaned_path(call.heap(), call.text(0)); }},
    {"sprig_ext sprig_osExt", "s", extension_of},
    {"sprig_isAbs sprig_osIsAbs", "s",
     [](Call& call) { return Value::boolean(call.text(0).starts_with('/')); }},
    {"sprig_urlParse", "s", split_url},
    {"sprig_urlJoin", "m", join_url},
});

}  // namespace

std::span<const Function> path_functions() {
  return path_table;
}

}  // namespace berth::tmpl
