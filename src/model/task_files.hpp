#pragma once

#include <optional>
#include <string>

#include "base/fields.hpp"
#include "base/time.hpp"
#include "base/values.hpp"

namespace berth {

struct LogConfig {
  std::optional<int> max_files;
  std::optional<int> max_file_size_mb;
  std::optional<bool> enabled;  // Superseded by `disabled`.
  std::optional<bool> disabled;
  bool operator==(const LogConfig&) const = default;
};
BOOST_DESCRIBE_STRUCT(LogConfig, (), (max_files, max_file_size_mb, enabled, disabled))

struct TaskArtifact {
  std::optional<std::string> getter_source;
  StringMap getter_options;
  StringMap getter_headers;
  std::optional<std::string> getter_mode;
  std::optional<bool> getter_insecure;
  std::optional<std::string> relative_dest;
  bool chown = false;
  bool operator==(const TaskArtifact&) const = default;
};
BOOST_DESCRIBE_STRUCT(TaskArtifact, (),
                      (getter_source, getter_options, getter_headers, getter_mode, getter_insecure,
                       relative_dest, chown))

struct WaitConfig {
  std::optional<Duration> min;
  std::optional<Duration> max;
  bool operator==(const WaitConfig&) const = default;
};
BOOST_DESCRIBE_STRUCT(WaitConfig, (), (min, max))

struct ChangeScript {
  std::optional<std::string> command;
  StringList args;
  std::optional<Duration> timeout;
  std::optional<bool> fail_on_error;
  bool operator==(const ChangeScript&) const = default;
};
BOOST_DESCRIBE_STRUCT(ChangeScript, (), (command, args, timeout, fail_on_error))

struct Template {
  std::optional<std::string> source_path;
  std::optional<std::string> dest_path;
  std::optional<std::string> embedded_tmpl;
  std::optional<std::string> change_mode;
  std::optional<ChangeScript> change_script;
  std::optional<std::string> change_signal;
  std::optional<bool> once;
  std::optional<Duration> splay;
  std::optional<std::string> perms;
  std::optional<int> uid;
  std::optional<int> gid;
  std::optional<std::string> left_delim;
  std::optional<std::string> right_delim;
  std::optional<bool> envvars;
  std::optional<Duration> vault_grace;
  std::optional<WaitConfig> wait;
  std::optional<bool> err_missing_key;
  bool operator==(const Template&) const = default;
};
BOOST_DESCRIBE_STRUCT(Template, (),
                      (source_path, dest_path, embedded_tmpl, change_mode, change_script, change_signal, once,
                       splay, perms, uid, gid, left_delim, right_delim, envvars, vault_grace, wait,
                       err_missing_key))

struct DispatchPayloadConfig {
  std::string file;
  bool operator==(const DispatchPayloadConfig&) const = default;
};
BOOST_DESCRIBE_STRUCT(DispatchPayloadConfig, (), (file))

}  // namespace berth
