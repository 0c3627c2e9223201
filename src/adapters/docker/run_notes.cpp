#include "docker/run_notes.hpp"

#include <string_view>
#include <utility>

#include <fcntl.h>
#include <unistd.h>

#include "drivers/os_error.hpp"
#include "shim/descriptor.hpp"
#include "shim/fields.hpp"

namespace berth::docker {
namespace {

constexpr std::string_view note_suffix = ".container";

std::string note_path(const std::string& runs_dir, const std::string& run_id) {
  return fmt::format("{}/{}{}", runs_dir, run_id, note_suffix);
}

std::string outcome_path(const std::string& runs_dir, const std::string& run_id) {
  return shim::outcome_path(fmt::format("{}/{}.run", runs_dir, run_id));
}

}  // namespace

Result<std::map<std::string, RunNote>> read_notes(const std::string& runs_dir) {
  std::map<std::string, RunNote> notes;
  for (const std::string& name : shim::list_directory(shim::open_directory(runs_dir))) {
    if (!name.ends_with(note_suffix)) continue;
    const std::string run_id = name.substr(0, name.size() - note_suffix.size());
    const std::string path = note_path(runs_dir, run_id);
    auto note = shim::decode<RunNote>(shim::read_file(path), '\n');
    if (note.format > shim::format_version) {
      return failure("{} has format {}, from a newer Berth", quote(path), note.format);
    }
    notes[run_id] = std::move(note);
  }
  return notes;
}

// It is not synced: what a loss of power takes away concerns a container that no longer runs.
Status write_note(const std::string& runs_dir, const std::string& run_id, const RunNote& note) {
  const std::string path = note_path(runs_dir, run_id);
  const std::string text = shim::encode(note, '\n');
  const shim::Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
  if (!file || shim::write_all(file, text) != text.size()) return drivers::os_error("write", path);
  return {};
}

shim::ContainerOutcome read_outcome(const std::string& runs_dir, const std::string& run_id) {
  return shim::decode<shim::ContainerOutcome>(shim::read_file(outcome_path(runs_dir, run_id)));
}

void remove_note_and_outcome(const std::string& runs_dir, const std::string& run_id) {
  unlink(outcome_path(runs_dir, run_id).c_str());
  unlink(note_path(runs_dir, run_id).c_str());
}

}  // namespace berth::docker
