#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "api/router.hpp"

namespace berth::api {

struct UiFile {
  std::string_view
      name;  // "index.html", or one under "assets/" that has a digest of its content in its name.
  std::string_view media_type;
  std::string_view content;
};

struct UiSite {
  bool is_enabled = true;
  std::span<const UiFile> files;
  Map<StringList> policy;  // Directives of the Content-Security-Policy that replace Berth's.
};

// The web interface, under /ui. It holds no data, so it needs no token.
Routes ui_routes(const UiSite& site);

}  // namespace berth::api
