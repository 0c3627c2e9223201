#include "cni/records.hpp"

#include <algorithm>
#include <utility>

#include "base/log.hpp"
#include "host/record_files.hpp"

namespace berth::cni {
namespace {

constexpr const char* intent_file = "/network.json";
constexpr const char* progress_file = "/progress.json";

}  // namespace

Result<std::optional<Record>> load_record(const std::string& directory, const std::string& boot_id) {
  const Result<std::string> text = host::read_record(directory + intent_file);
  if (!text && text.error().kind == ErrorKind::not_found) return std::optional<Record>();
  if (!text) return text.error();

  Record record;
  if (const Result<Intent> intent = from_json<Intent>(*text)) {
    record.intent = *intent;
  } else {
    log::error("{} is damaged, so its address may stay leased", quote(directory + intent_file));
  }
  if (record.intent.format > record_format) {
    return failure("{} was written by a newer version of Berth", quote(directory + intent_file));
  }

  const size_t plugins = record.intent.network.plugins.size();
  record.progress = {.boot_id = boot_id, .plugins_begun = plugins};
  const Result<std::string> notes = host::read_record(directory + progress_file);
  if (!notes && notes.error().kind != ErrorKind::not_found) return notes.error();
  const Result<Progress> progress = from_json<Progress>(notes ? *notes : "");
  if (progress && progress->boot_id == boot_id) {
    record.progress = *progress;
    record.progress.plugins_begun = std::min(progress->plugins_begun, plugins);
  }
  return std::optional(std::move(record));
}

Status save_intent(const std::string& directory, const Intent& intent) {
  return host::write_record(directory + intent_file, to_json(intent, JsonStyle::stored),
                            host::Survives::power_cut);
}

Status save_progress(const std::string& directory, const Progress& progress) {
  return host::write_record(directory + progress_file, to_json(progress, JsonStyle::stored),
                            host::Survives::crash);
}

}  // namespace berth::cni
