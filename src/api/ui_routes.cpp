#include "api/ui_routes.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace berth::api {
namespace {

// With Trusted Types required and no policy for them, the browser refuses to turn any string into markup or
// code. Styles may be inline because the terminal writes its own.
std::string content_security_policy(Map<StringList> directives) {
  directives.merge(Map<StringList>{{"base-uri", {"'none'"}},
                                   {"connect-src", {"'self'"}},
                                   {"default-src", {"'none'"}},
                                   {"form-action", {"'none'"}},
                                   {"frame-ancestors", {"'none'"}},
                                   {"img-src", {"'self'"}},
                                   {"require-trusted-types-for", {"'script'"}},
                                   {"script-src", {"'self'"}},
                                   {"style-src", {"'self'", "'unsafe-inline'"}},
                                   {"trusted-types", {"'none'"}}});
  StringList parts;
  for (const auto& [name, sources] : directives) {
    parts.push_back(name + " " + (sources.empty() ? "'none'" : join(sources, " ")));
  }
  std::string policy = join(parts, "; ");
  std::ranges::replace_if(policy, [](unsigned char byte) { return byte < ' '; }, ' ');
  return policy;
}

// Every path that is no asset is a page, which the interface itself finds or calls missing.
Response ui_file_for(const UiSite& site, const std::string& policy, std::string_view path) {
  const bool is_asset = path.starts_with("assets/");
  const auto file = std::ranges::find(site.files, is_asset ? path : "index.html", &UiFile::name);
  if (file == site.files.end())
    return error_response(not_found("the web interface has no file {}", quote(path)));
  return {.headers = {{"Content-Type", std::string(file->media_type)},
                      {"Cache-Control", is_asset ? "max-age=31536000, immutable" : "no-cache"},
                      {"Content-Security-Policy", policy},
                      {"Referrer-Policy", "same-origin"}},
          .body = std::string(file->content)};
}

}  // namespace

Routes ui_routes(const UiSite& site) {
  const auto serve = [site, policy = content_security_policy(site.policy)](const Call& call) {
    if (!site.is_enabled) return call.fail(not_found("this agent has ui.enabled = false"));
    const bool is_root = !call.request().target.starts_with("/ui");
    call.responder()->send(is_root ? Response{307, {{"Location", "/ui/"}}}
                                   : ui_file_for(site, policy, call.id()));
  };
  return {
      {Verb::get, "/", "", serve},
      {Verb::get, "/ui", "", serve},
      {Verb::get, "/ui/", "", serve},
      {Verb::get, "/ui/{id}", "", serve},
  };
}

}  // namespace berth::api
