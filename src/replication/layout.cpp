#include "replication/layout.hpp"

namespace berth::replication {

bool Layout::take_mark(const Pair& pair, Marks& marks) const {
  for (const auto& [key, mark] : {std::pair(head(), &marks.head), std::pair(base(), &marks.base),
                                  std::pair(leader(), &marks.leader), std::pair(beat(), &marks.beat)}) {
    if (pair.key != key) continue;
    *mark = pair.value;
    return true;
  }
  return false;
}

std::string Layout::entry(uint64_t sequence) const {
  return fmt::format("{}log/{:020}/", prefix_, sequence);
}

// Tags are hexadecimal, so the last chunk sorts last.
std::string Layout::entry_chunk(const ChunkPlace& place) const {
  return fmt::format("{}{}{}-{:06}", entry(place.sequence), place.is_last ? "last-" : "", place.tag,
                     place.number);
}

std::optional<ChunkPlace> Layout::place_of(std::string_view key) const {
  if (!key.starts_with(prefix_)) return std::nullopt;
  const std::vector<std::string_view> steps = split(key.substr(prefix_.size()), '/');
  if (steps.size() != 3 || steps[0] != "log") return std::nullopt;
  const std::vector<std::string_view> words = split(steps[2], '-');
  const std::optional<int64_t> sequence = parse_integer(steps[1]);
  const std::optional<int64_t> number = parse_integer(words.back());
  if (!sequence || !number || words.size() < 2) return std::nullopt;
  return ChunkPlace{static_cast<uint64_t>(*sequence), std::string(words[words.size() - 2]),
                    static_cast<uint64_t>(*number), words.front() == "last"};
}

std::string Layout::base_chunk(const std::string& tag, uint64_t number) const {
  return fmt::format("{}{:06}", base_chunks(tag).first, number);
}

KeyRange Layout::base_chunks(const std::string& tag) const {
  return {fmt::format("{}bases/{}/", prefix_, tag), fmt::format("{}bases/{}0", prefix_, tag)};
}

std::vector<KeyRange> Layout::other_bases(const std::string& tag) const {
  const KeyRange kept = base_chunks(tag);
  return {{prefix_ + "bases/", kept.first}, {kept.end, prefix_ + "bases0"}};
}

}  // namespace berth::replication
