#include "config/load.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <system_error>

#include "base/text.hpp"
#include "config/decode.hpp"
#include "config/merge.hpp"
#include "config/support.hpp"
#include "config/validate.hpp"
#include "hcl/hcl1.hpp"
#include "hcl/limits.hpp"

namespace berth::config {
namespace {

namespace fs = std::filesystem;

AgentConfig defaults(bool dev) {
  AgentConfig config{.region = "global",
                     .datacenter = "dc1",
                     .bind_addr = dev ? "127.0.0.1" : "0.0.0.0",
                     .ports = {.http = 4646, .rpc = 4647, .serf = 4648},
                     .log_level = "INFO",
                     .log_rotate_duration = {24h},
                     .dns = {.address = "127.0.0.1", .port = 4653, .domain = "berth"}};
  config.server.enabled = dev;
  config.client.enabled = dev;
  config.client.node_pool = "default";
  config.client.min_dynamic_port = 20000;
  config.client.max_dynamic_port = 32000;
  config.telemetry.in_memory_collection_interval = 10s;
  config.telemetry.in_memory_retention_period = 1min;
  config.telemetry.prometheus_metrics = dev;
  config.telemetry.publish_node_metrics = dev;
  config.telemetry.publish_allocation_metrics = dev;
  if (dev) config.client.network_interface = "lo";
  return config;
}

// Editors leave files such as ".#agent.hcl" behind.
bool is_config_file(const fs::path& path) {
  const std::string name = path.filename();
  return (name.ends_with(".hcl") || name.ends_with(".json")) && !name.starts_with(".#");
}

void report_unreadable(const std::string& path, const std::error_code& error, Findings& findings) {
  findings.add({.at = {.file = path}, .problem = "cannot read it: " + to_lower(error.message())});
}

Strings files_at(const std::string& path, Findings& findings) {
  std::error_code error;
  if (!fs::is_directory(path, error)) return {path};
  Strings names;
  for (fs::directory_iterator entry(path, error), end; !error && entry != end; entry.increment(error)) {
    std::error_code reported_on_reading;
    if (is_config_file(entry->path()) && !entry->is_directory(reported_on_reading)) {
      names.push_back(entry->path());
    }
  }
  if (error) {
    report_unreadable(path, error, findings);
  } else if (names.empty()) {
    findings.add({.at = {.file = path},
                  .problem = "this directory has no .hcl or .json files",
                  .severity = Severity::warning});
  }
  std::ranges::sort(names);
  return names;
}

// Stops a little past the limit, which is enough for the parser to refuse the file.
std::optional<File> read_file(const std::string& name, Findings& findings) {
  const std::unique_ptr<FILE, int (*)(FILE*)> stream(std::fopen(name.c_str(), "rbe"), std::fclose);
  File file{.name = name};
  std::array<char, 16384> buffer{};
  const auto readable = [&] { return stream && std::ferror(stream.get()) == 0; };
  while (readable() && std::feof(stream.get()) == 0 && file.bytes.size() <= hcl::max_file_bytes) {
    file.bytes.append(buffer.data(), std::fread(buffer.data(), 1, buffer.size(), stream.get()));
  }
  if (readable()) return file;
  report_unreadable(name, {errno, std::generic_category()}, findings);
  return std::nullopt;
}

// Nothing if the file has a syntax error.
std::optional<hcl::Body> parse(const File& file, Findings& findings) {
  Diagnostics diagnostics;
  hcl::Body body;
  if (const hcl::SourceRef source = hcl::load_source(file.name, file.bytes, diagnostics)) {
    body = hcl::parse_hcl1(source, diagnostics);
  }
  for (const Diagnostic& diagnostic : diagnostics) {
    findings.add(diagnostic);
  }
  return has_errors(diagnostics) ? std::nullopt : std::optional(std::move(body));
}

hcl::Value value_of(const Override& flag) {
  if (const auto* text = std::get_if<std::string>(&flag.value)) return hcl::Value::string(*text);
  hcl::Value::Items items;
  for (const std::string& item : std::get<Strings>(flag.value)) {
    items.push_back(hcl::Value::string(item));
  }
  return hcl::Value::tuple(std::move(items));
}

// The file that would say the same as the flag.
hcl::Body body_of(const Override& flag) {
  const hcl::Range range{std::make_shared<hcl::Source>(std::string(Findings::command_line), flag.flag)};
  hcl::Body body{.attributes = {{flag.path.back(), range, hcl::make_literal(value_of(flag), range)}}};
  for (auto outer = flag.path.rbegin() + 1; outer != flag.path.rend(); ++outer) {
    hcl::Block block{.type = *outer, .type_range = range, .body = std::move(body)};
    body = {.blocks = {std::move(block)}};
  }
  return body;
}

RawExecConfig raw_exec_of(const AgentConfig& config, bool dev, Findings& findings) {
  auto raw_exec = decode_plugin<RawExecConfig>(config, "raw_exec", findings);
  const auto option = config.client.options.find("driver.raw_exec.enable");
  if (!raw_exec.enabled && option != config.client.options.end()) {
    raw_exec.enabled = parse_bool(option->second);
    if (!raw_exec.enabled) {
      findings.add(Gravity::blocks_start, path_to("client.options", option->first),
                   fmt::format("{} must be true or false, not {}", option->first, quote(option->second)));
    }
  }
  raw_exec.enabled = raw_exec.enabled.value_or(dev);
  return raw_exec;
}

}  // namespace

Loaded load(const Sources& sources) {
  Findings findings;
  std::vector<File> files;
  for (const std::string& path : sources.paths) {
    for (const std::string& name : files_at(path, findings)) {
      if (std::optional<File> file = read_file(name, findings)) files.push_back(std::move(*file));
    }
  }
  return combine(files, sources, std::move(findings));
}

Loaded combine(std::span<const File> files, const Sources& sources, Findings findings) {
  Loaded loaded{.config = defaults(sources.dev), .dev = sources.dev};
  bool all_read = !findings.has_errors();
  AgentConfig written;
  for (const File& file : files) {
    loaded.files.push_back(file.name);
    const std::optional<hcl::Body> body = parse(file, findings);
    if (body) merge(written, decode(*body, findings));
    all_read = all_read && body;
  }
  for (const Override& flag : sources.overrides) {
    merge(written, decode(body_of(flag), findings));
  }
  merge(loaded.config, written);
  loaded.raw_exec = raw_exec_of(loaded.config, sources.dev, findings);
  loaded.exec = decode_plugin<ExecConfig>(loaded.config, "exec", findings);
  loaded.java = decode_plugin<ExecConfig>(loaded.config, "java", findings);
  loaded.qemu = decode_plugin<QemuConfig>(loaded.config, "qemu", findings);
  loaded.docker = docker_of(loaded.config, findings);
  loaded.podman = podman_of(loaded.config, findings);

  // Whatever seems to be missing may be in the part that could not be understood.
  if (!findings.has_errors()) check_completeness(loaded.config, sources.dev, findings);
  if (all_read) check_values(loaded.config, findings);
  if (!findings.has_errors()) report_unsupported(loaded.config, written, loaded.raw_exec, findings);
  loaded.findings = std::move(findings);
  return loaded;
}

}  // namespace berth::config
