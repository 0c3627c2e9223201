#include <algorithm>
#include <array>
#include <set>

#include "base/text.hpp"
#include "model/dispatch.hpp"
#include "model/signals.hpp"
#include "model/validation/checks.hpp"
#include "tmpl/template.hpp"

// What is delivered to a task before it starts: artifacts, templates, a payload and credentials.
namespace berth::validation {
namespace {

// A task's directory lies one level inside its allocation's.
void check_destination(const Report& report, Report::Field field, std::string_view path) {
  int depth = 1;
  for (const std::string_view part : split(path, '/')) {
    if (part.empty() || part == ".") continue;
    depth += part == ".." ? -1 : 1;
    if (depth < 0) {
      return report.error(field.member, fmt::format("{} {} leads out of the allocation's directory",
                                                    field.shown, quote(path)));
    }
  }
}

void check_checksum(const Report& report, std::string_view checksum) {
  struct Digest {
    std::string_view name;
    size_t digits;
  };
  constexpr auto digests =
      std::to_array<Digest>({{"md5", 32}, {"sha1", 40}, {"sha256", 64}, {"sha512", 128}});
  if (checksum.find("${") != std::string_view::npos || checksum.starts_with("file:")) return;
  const std::vector<std::string_view> parts = split(trim(checksum), ':');
  const bool is_valid = parts.size() == 2 &&
                        parts[1].find_first_not_of("0123456789abcdefABCDEF") == std::string_view::npos &&
                        std::ranges::any_of(digests, [&](const Digest& digest) {
                          return digest.name == parts[0] && digest.digits == parts[1].size();
                        });
  if (is_valid) return;
  report.error("getter_options/checksum", fmt::format("{} is not a checksum", quote(checksum)),
               "write md5, sha1, sha256 or sha512, a colon, and the whole digest in hexadecimal");
}

void check_artifact(const Report& report, const TaskArtifact& artifact) {
  report.require({"getter_source", "source"}, *artifact.getter_source);
  report.one_of({"getter_mode", "mode"}, *artifact.getter_mode, {"any", "file", "dir"});
  check_destination(report, {"relative_dest", "destination"}, *artifact.relative_dest);
  const auto checksum = artifact.getter_options.find("checksum");
  if (checksum != artifact.getter_options.end()) check_checksum(report, checksum->second);
}

void check_change_signal(const Report& report, std::string_view mode, std::string_view signal) {
  if (mode == "signal" && report.require("change_signal", signal) && !parse_signal(signal)) {
    report.error("change_signal", fmt::format("change_signal {} is not a signal", quote(signal)));
  }
}

void check_template_change(const Report& report, const Template& file) {
  report.one_of("change_mode", *file.change_mode, {"restart", "signal", "script", "noop"});
  check_change_signal(report, *file.change_mode, *file.change_signal);
  if (file.change_mode == "signal" && *file.envvars) {
    report.error("change_mode", "a signal cannot change the environment of a running task",
                 "use change_mode = \"restart\" with env = true");
  }
  if (file.change_mode == "script" && (!file.change_script || file.change_script->command->empty())) {
    report.error("change_mode", "change_mode \"script\" needs a change_script block with a command");
  }
  report.at_least("splay", *file.splay, 0s);
  if (file.wait && file.wait->min && file.wait->max) {
    report.in("wait", "wait").at_least("max", *file.wait->max, *file.wait->min);
  }
}

void report_in_template(const Report& report, Severity severity, std::string_view text,
                        const tmpl::Fault& fault) {
  for (int line = 1; line < fault.line; ++line) {
    text.remove_prefix(text.find('\n') + 1);
  }
  report.add(severity, "embedded_tmpl", fmt::format("line {} of data: {}", fault.line, fault.message),
             fault.hint, {fault.line, fault.column, std::string(text.substr(0, text.find('\n')))});
}

// A function that is not built is only worth a warning, since a render may never reach it.
void check_template_text(const Report& report, const Template& file) {
  const std::string& text = *file.embedded_tmpl;
  const tmpl::Parsed parsed = tmpl::parse(text, {*file.left_delim, *file.right_delim});
  if (parsed.fault) return report_in_template(report, Severity::error, text, *parsed.fault);
  for (tmpl::Fault& fault : tmpl::unsupported_calls(*parsed.program)) {
    fault.hint = "the task fails if the template calls it";
    report_in_template(report, Severity::warning, text, fault);
  }
}

void check_template(const Report& report, const Template& file) {
  if (file.source_path->empty() && file.embedded_tmpl->empty())
    report.error("", "source or data is required");
  if (!file.source_path->empty() && !file.embedded_tmpl->empty())
    report.warn("source_path", "source is ignored, since there is data", "remove one of them");
  if (report.require({"dest_path", "destination"}, *file.dest_path)) {
    check_destination(report, {"dest_path", "destination"}, *file.dest_path);
  }
  if (file.perms->find_first_not_of("01234567") != std::string::npos) {
    report.error("perms", fmt::format("perms must be octal, as in \"0644\", not {}", quote(*file.perms)));
  }
  if (*file.vault_grace != 0s)
    report.warn("vault_grace", "vault_grace is obsolete and is ignored", "remove it");
  check_template_change(report, file);
  if (!report.is_full()) check_template_text(report, file);
}

void check_templates(const Report& report, const List<Template>& templates) {
  std::set<std::string_view> destinations;
  for (size_t i = 0; i < templates.size(); ++i) {
    const Report block = report.in_item("templates", i, "template");
    const std::string& destination = *templates[i].dest_path;
    check_template(block, templates[i]);
    if (!destination.empty() && !destinations.insert(destination).second) {
      block.error("dest_path", fmt::format("another template already writes {}", quote(destination)));
    }
  }
}

void check_identity(const Report& report, const WorkloadIdentity& identity) {
  if (!is_plain_name(identity.name, "-_")) report.error("name", "the name must be letters, digits, - and _");
  report.one_of("change_mode", identity.change_mode, {"", "noop", "restart", "signal"});
  check_change_signal(report, identity.change_mode, identity.change_signal);
  report.at_least("ttl", identity.ttl, 0s);
  if (!identity.filepath.empty() && !identity.file) report.error("filepath", "filepath needs file = true");
  check_destination(report, "filepath", identity.filepath);
  if (identity.name == "default") {
    if (identity.ttl > 0s) report.error("ttl", "the default identity takes no ttl");
    return;
  }
  if (identity.audience.empty()) report.warn("", "without aud, any system will accept this identity");
  if (identity.ttl == 0s) report.warn("", "without a ttl, this identity never expires");
}

void check_identities(const Report& report, const Task& task) {
  check_identity(report.in("identity", "identity"), *task.identity);
  std::set<std::string_view> names = {task.identity->name};
  for (size_t i = 0; i < task.identities.size(); ++i) {
    const WorkloadIdentity& identity = task.identities[i];
    const Report block = report.in_item("identities", i, "identity", identity.name);
    if (identity.name.empty() || !names.insert(identity.name).second) {
      block.error("", "each identity of a task needs a name of its own");
    } else {
      check_identity(block, identity);
    }
  }
}

void check_secrets(const Report& report, const List<Secret>& secrets) {
  std::set<std::string_view> names;
  for (size_t i = 0; i < secrets.size(); ++i) {
    const Secret& secret = secrets[i];
    const Report block = report.in_item("secrets", i, "secret", secret.name);
    if (!is_plain_name(secret.name, "_")) block.error("name", "the name must be letters, digits and _");
    if (!names.insert(secret.name).second) block.error("", "another secret of the task has this name");
    block.require("provider", secret.provider);
    block.require("path", secret.path);
  }
}

}  // namespace

void check_task_inputs(const Report& report, const Task& task) {
  for (size_t i = 0; i < task.artifacts.size(); ++i) {
    check_artifact(report.in_item("artifacts", i, "artifact"), task.artifacts[i]);
  }
  check_templates(report, task.templates);
  if (task.dispatch_payload && !task.dispatch_payload->file.empty()) {
    const Result<std::string> path = payload_path(task.dispatch_payload->file);
    if (!path) report.in("dispatch_payload", "dispatch_payload").error("file", path.error().message);
  }
  if (task.vault) {
    const Report vault = report.in("vault", "vault");
    vault.one_of("change_mode", *task.vault->change_mode, {"restart", "signal", "noop"});
    check_change_signal(vault, *task.vault->change_mode, *task.vault->change_signal);
  }
  check_identities(report, task);
  check_secrets(report, task.secrets);
}

}  // namespace berth::validation
