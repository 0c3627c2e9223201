#include "agent/web_interface.hpp"

#include <array>

namespace berth::agent {
namespace {

// Written by ui/build.mjs. It is constant data, which costs a command nothing until it is read.
#include "ui_files.inc"

}  // namespace

api::UiSite ui_site(const config::Ui& ui) {
  api::UiSite site{.is_enabled = ui.enabled.value_or(true), .files = ui_files};
  const auto take = [&](const char* directive, const std::optional<config::Strings>& sources) {
    if (sources) site.policy[directive].assign(sources->begin(), sources->end());
  };
  const config::ContentSecurityPolicy& policy = ui.content_security_policy;
  take("connect-src", policy.connect_src);
  take("default-src", policy.default_src);
  take("form-action", policy.form_action);
  take("frame-ancestors", policy.frame_ancestors);
  take("img-src", policy.img_src);
  take("script-src", policy.script_src);
  take("style-src", policy.style_src);
  return site;
}

RawJson shown_ui_config(const config::Ui& ui) {
  JsonWriter out;
  out.begin_object();
  write_json_member(out, "Enabled", ui.enabled.value_or(true));
  write_json_member(out, "ShowCLIHints", ui.enabled.value_or(true) && ui.show_cli_hints.value_or(false));
  write_json_member(out, "Label", ui.label);
  out.end_object();
  return {out.take()};
}

}  // namespace berth::agent
