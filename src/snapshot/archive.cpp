#include "snapshot/archive.hpp"

#include <charconv>
#include <optional>

#include "snapshot/sha256.hpp"
#include "snapshot/tar.hpp"

namespace berth::snapshot {
namespace {

constexpr std::string_view meta_name = "meta.json";
constexpr std::string_view state_name = "state.bin";
constexpr std::string_view sums_name = "SHA256SUMS";

constexpr size_t piece_bytes = size_t{64} << 10;

// All but `berth` is for Nomad's command line.
struct Meta {
  int version = 1;
  std::string id;
  uint64_t index = 0;
  uint64_t size = 0;
  std::optional<Origin> berth;
};
BOOST_DESCRIBE_STRUCT(Meta, (), (version, id, index, size, berth))

std::string framed(const StorageWrite& record) {
  const std::string value = record.value();
  return fmt::format("{}:{}{}:{}{}:{}", record.table.size(), record.table, record.key.size(), record.key,
                     value.size(), value);
}

std::optional<std::string_view> take_field(std::string_view& rest) {
  size_t size = 0;
  const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), size);
  rest.remove_prefix(static_cast<size_t>(end - rest.data()));
  if (error != std::errc() || !rest.starts_with(':') || size >= rest.size()) return std::nullopt;
  const std::string_view field = rest.substr(1, size);
  rest.remove_prefix(size + 1);
  return field;
}

std::string sum_line(std::string_view digest, std::string_view name) {
  std::string line;
  for (const char byte : digest) {
    line += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  }
  return fmt::format("{}  {}\n", line, name);
}

Error unusable(const Error& why) {
  return why.within("the snapshot cannot be used");
}

Result<Meta> checked_meta(TarMembers& members) {
  if (!members.contains(meta_name)) return invalid("it is some other archive, with no {}", meta_name);
  const auto check_sum = [&](std::string_view name) {
    const bool matches =
        members[sums_name].find(sum_line(sha256_of(members[name]), name)) != std::string_view::npos;
    return matches ? Status() : invalid("it is damaged: {} does not match its checksum", name);
  };
  if (const Status sound = check_sum(meta_name); !sound) return sound.error();
  Result<Meta> meta = from_json<Meta>(members[meta_name]);
  if (!meta) return invalid("its {} is not understood: {}", meta_name, meta.error().message);
  if (!meta->berth) return invalid("it was made by Nomad, whose state Berth cannot read");
  if (meta->berth->format > format_version) {
    return invalid("it is in format {}, from Berth {}, and this release reads up to {}; upgrade first",
                   meta->berth->format, quote(meta->berth->release), format_version);
  }
  if (const Status sound = check_sum(state_name); !sound) return sound.error();
  return meta;
}

}  // namespace

Status check_restorable(const Sizes& sizes, bool is_shared) {
  if (sizes.unpacked > max_unpacked_bytes) {
    return make_error(ErrorKind::too_large, "a restore unpacks at most {} MiB", max_unpacked_bytes >> 20);
  }
  if (sizes.file <= (is_shared ? max_shared_restore_bytes : max_restore_bytes)) return {};
  return make_error(ErrorKind::too_large,
                    "a cluster of several servers restores at most {} MiB, and a single server {}",
                    max_shared_restore_bytes >> 20, max_restore_bytes >> 20);
}

Writer::Writer(Ref<Contents> contents) : contents_(std::move(contents)) {
  Meta meta{.id = fmt::format("{}-{}", contents_->origin.cluster_id, contents_->index),
            .index = contents_->index,
            .berth = contents_->origin};
  Sha256 hash;
  for (const StorageWrite& record : contents_->records) {
    const std::string bytes = framed(record);
    hash.add(bytes);
    meta.size += bytes.size();
  }
  const std::string json = to_json(meta) + "\n";
  const std::string sums = sum_line(sha256_of(json), meta_name) + sum_line(hash.finish(), state_name);
  head_ = tar_member(meta_name, json) + tar_header(state_name, meta.size);
  tail_ = tar_padding(meta.size) + tar_member(sums_name, sums) + tar_end();
  unpacked_bytes_ = head_.size() + meta.size + tail_.size();
  rewind();
}

void Writer::rewind() {
  compressor_ = std::make_unique<Compressor>();
  next_record_ = 0;
}

std::string Writer::next() {
  if (!compressor_) return "";
  const std::vector<StorageWrite>& records = contents_->records;
  std::string piece = next_record_ == 0 ? compressor_->add(head_) : "";
  while (next_record_ < records.size() && piece.size() < piece_bytes) {
    piece += compressor_->add(framed(records[next_record_++]));
  }
  if (next_record_ == records.size()) piece += std::exchange(compressor_, nullptr)->add(tail_, true);
  return piece;
}

std::string Writer::digest() {
  Sha256 hash;
  for (std::string piece = next(); !piece.empty(); piece = next()) {
    hash.add(piece);
  }
  rewind();
  return "sha-256=" + base64_encode(hash.finish());
}

Result<Archive> Archive::open(std::string_view file) {
  if (file.empty()) return unusable(invalid("it is empty"));
  if (!is_gzip(file)) return unusable(invalid("it is no gzip archive, so it is some other file"));
  Result<std::string> tar = decompress(file, max_unpacked_bytes);
  if (!tar) return unusable(tar.error());

  Archive archive;
  archive.tar_ = share(*std::move(tar));
  std::optional<TarMembers> members = read_tar(*archive.tar_);
  if (!members) return unusable(invalid("it holds no whole tar archive"));
  const Result<Meta> meta = checked_meta(*members);
  if (!meta) return unusable(meta.error());
  archive.origin_ = meta->berth.value_or(Origin());
  archive.index_ = meta->index;
  archive.records_ = (*members)[state_name];
  return archive;
}

Status Archive::read(const std::function<Status(const StoredWrite&)>& visit) const {
  for (std::string_view rest = records_; !rest.empty();) {
    const auto table = take_field(rest);
    const auto key = take_field(rest);
    const auto value = take_field(rest);
    if (!table || !key || !value) return invalid("a record in {} is malformed", state_name);
    if (Status visited = visit({*table, *key, value}); !visited) return visited;
  }
  return {};
}

}  // namespace berth::snapshot
