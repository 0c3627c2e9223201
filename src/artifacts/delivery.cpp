#include "artifacts/delivery.hpp"

#include <array>
#include <cstdint>
#include <memory>
#include <utility>

#include <fcntl.h>
#include <grp.h>
#include <openssl/evp.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "artifacts/git.hpp"
#include "artifacts/http.hpp"
#include "artifacts/unpack.hpp"
#include "base/text.hpp"
#include "drivers/accounts.hpp"
#include "host/remove_tree.hpp"
#include "model/artifact_source.hpp"
#include "runtime/descriptor.hpp"

namespace berth::artifacts {
namespace {

using client::Fetched;

constexpr const char* stage_name = ".berth-download";
constexpr const char* download_name = "download";
constexpr const char* content_name = "content";
constexpr int64_t max_checksum_list_bytes = 1 << 20;

std::string hex_digest(EVP_MD_CTX* hash) {
  std::array<unsigned char, EVP_MAX_MD_SIZE> bytes{};
  unsigned size = 0;
  EVP_DigestFinal_ex(hash, bytes.data(), &size);
  std::string hex;
  for (unsigned i = 0; i < size; ++i) {
    hex += fmt::format("{:02x}", bytes.at(i));
  }
  return hex;
}

// "https://host:port"
std::string origin_of(const std::string& url) {
  const std::string shown = public_url(url);
  return shown.substr(0, shown.find('/', shown.find("//") + 2));
}

// From a source to its content, in a directory of its own.
class Stage {
 public:
  Stage(const Order& order, const ArtifactSource& source, Descriptor directory)
      : request_(order.request),
        settings_(order.settings),
        source_(source),
        directory_(std::move(directory)) {}

  Result<Place> obtain() const {
    const Status fetched = source_.is_git ? clone(source_, directory_, content_name) : download_and_unpack();
    if (!fetched) return fetched.error();
    const Result<Names> subdir = names_of(source_.subdir);
    if (!subdir) return subdir.error();
    Result<Place> content = find_one(place(content_name), *subdir);
    while (content && request_.mode == "file" && is_directory(*content)) {
      content = find_one(*std::move(content), {"*"});
      if (!content)
        return failure(R"(mode is "file", but it does not hold exactly one; choose it with //PATH)");
    }
    if (content && request_.mode == "dir" && !is_directory(*content))
      return failure(R"(mode is "dir", but it is a single file)");
    return content;
  }

 private:
  Place place(const char* name) const { return {shim::open_subdirectory(directory_, "."), name}; }

  Result<Digest> expected_digest() const {
    if (source_.digest_url.empty()) return source_.digest;
    // The headers may hold a secret that is for the source's server alone.
    const bool is_same_server = origin_of(source_.digest_url) == origin_of(source_.url);
    std::string list;
    const Status fetched = download({source_.digest_url, is_same_server ? request_.headers : StringMap(),
                                     request_.insecure, settings_.http_timeout, max_checksum_list_bytes},
                                    [&](std::string_view piece) {
                                      list += piece;
                                      return Status();
                                    });
    Result<Digest> digest = fetched ? find_digest(list, url_file_name(source_.url)) : fetched.error();
    if (!digest) return digest.error().within("the checksum file " + quote(public_url(source_.digest_url)));
    return digest;
  }

  Status download_checked(const Descriptor& file) const {
    const Result<Digest> expected = expected_digest();
    if (!expected) return expected.error();
    const bool is_checked = !expected->hex.empty();
    const std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> hash(EVP_MD_CTX_new(), EVP_MD_CTX_free);
    if (is_checked && EVP_DigestInit(hash.get(), EVP_get_digestbyname(expected->algorithm.c_str())) != 1) {
      return failure("this node cannot compute {}", expected->algorithm);
    }
    const auto take = [&](std::string_view piece) -> Status {
      if (is_checked) EVP_DigestUpdate(hash.get(), piece.data(), piece.size());
      if (shim::write_all(file, piece) != piece.size()) return failure("cannot store it: {}", errno_text());
      return {};
    };
    Status fetched = download({source_.url, request_.headers, request_.insecure, settings_.http_timeout,
                               settings_.max_download_bytes},
                              take);
    if (!fetched && fetched.error().kind == ErrorKind::too_large) {
      return failure("it is larger than this node's http_max_size of {} bytes", settings_.max_download_bytes);
    }
    if (!fetched || !is_checked) return fetched;
    const std::string actual = hex_digest(hash.get());
    if (actual == expected->hex) return {};
    return failure("its {} checksum is {}, but should be {}", expected->algorithm, actual, expected->hex);
  }

  Status download_and_unpack() const {
    const char* const name = source_.packing == Packing::none ? content_name : download_name;
    const Descriptor file(openat(directory_.get(), name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0644));
    if (!file) return failure("cannot store it: {}", errno_text());
    if (Status fetched = download_checked(file); !fetched || source_.packing == Packing::none) return fetched;
    lseek(file.get(), 0, SEEK_SET);
    if (source_.packing == Packing::compressed) return decompress(file, place(content_name), settings_);
    if (mkdirat(directory_.get(), content_name, 0755) != 0)
      return failure("cannot unpack it: {}", errno_text());
    return unpack_archive(file, shim::open_subdirectory(directory_, content_name), settings_);
  }

  const client::ArtifactRequest& request_;
  const Settings& settings_;
  const ArtifactSource& source_;
  Descriptor directory_;
};

bool is_in_secrets(const Names& path) {
  return path.size() >= 2 && path[0] != "alloc" && path[1] == "secrets";
}

// A single file goes into the destination, unless that is to be the file or the file has no name.
Result<Names> target_of(const Order& order, const ArtifactSource& source, const Place& content) {
  const std::string& name = source.subdir.empty() ? source.file_name : content.name;
  const bool goes_inside = !is_directory(content) && order.request.mode != "file";
  return names_of(order.request.destination + "/" + (goes_inside ? name : ""));
}

class Delivery {
 public:
  Delivery(const Order& order, std::optional<Owner> owner, Names destination)
      : order_(order),
        owner_(owner),
        destination_(std::move(destination)),
        root_(shim::open_directory(order.request.alloc_root)) {}

  Result<Fetched> run(const ArtifactSource& source) {
    const Result<Place> mark = make_way(root_, mark_path());
    if (!mark) return mark.error();
    if (faccessat(mark->directory.get(), mark->name.c_str(), F_OK, AT_SYMLINK_NOFOLLOW) == 0)
      return Fetched::in_memory;

    // The API shows neither directory, and what is meant for secrets/ never touches the disk.
    const bool is_secret = is_in_secrets(destination_);
    const Result<Place> stage = make_way(root_, {is_secret ? destination_[0] : order_.request.task,
                                                 is_secret ? "secrets" : "private", stage_name});
    if (!stage) return stage.error();
    // An earlier attempt may still be dying.
    TEMP_FAILURE_RETRY(flock(stage->directory.get(), LOCK_EX));
    const auto clear = [&] { return host::remove_tree(shim::path_of(stage->directory), stage->name); };
    if (const Status cleared = clear(); !cleared) return cleared.error();
    Result<Fetched> fetched = fetch_through(*stage, source);
    if (const Status cleared = clear(); !cleared && fetched) return cleared.error();

    if (fetched && *fetched == Fetched::in_memory) {
      const Descriptor made(
          openat(mark->directory.get(), mark->name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0400));
      if (!made) return failure("cannot write to secrets/: {}", errno_text());
    }
    return fetched;
  }

 private:
  // An empty file that vanishes with the rest of secrets/.
  Names mark_path() const {
    const client::ArtifactRequest& request = order_.request;
    const bool is_anothers = is_in_secrets(destination_) && destination_[0] != request.task;
    return {is_anothers ? destination_[0] : request.task, "secrets",
            fmt::format(".berth-artifact-{}{}", is_anothers ? request.task + "-" : "", request.index)};
  }

  Result<Fetched> fetch_through(const Place& stage, const ArtifactSource& source) const {
    if (mkdirat(stage.directory.get(), stage.name.c_str(), 0700) != 0)
      return failure("cannot store it: {}", errno_text());
    const Result<Place> content =
        Stage(order_, source, shim::open_subdirectory(stage.directory, stage.name)).obtain();
    if (!content) return content.error();
    if (const Status sound = order_.settings.inspect_links ? check_links(*content) : Status(); !sound)
      return sound.error();
    if (const Status settled = settle(*content, owner_); !settled) return settled.error();

    const Result<Names> path = target_of(order_, source, *content);
    if (!path) return path.error();
    const bool fills_secrets =
        is_in_secrets(*path) ||
        (path->size() == 1 && path->front() != "alloc" &&
         is_directory({shim::open_subdirectory(content->directory, content->name), "secrets"}));
    const Result<Place> target = make_way(root_, *path, owner_);
    if (!target) return target.error();
    if (const Status merged = merge(*content, *target); !merged) return merged.error();
    if (fsync(target->directory.get()) != 0) return failure("cannot store it: {}", errno_text());
    return fills_secrets ? Fetched::in_memory : Fetched::on_disk;
  }

  const Order& order_;
  std::optional<Owner> owner_;
  Names destination_;
  Descriptor root_;
};

std::optional<uint32_t> numeric_id(std::string_view text) {
  const std::optional<int64_t> number = parse_integer(text);
  if (!number || *number < 0 || *number >= UINT32_MAX) return std::nullopt;
  return static_cast<uint32_t>(*number);
}

}  // namespace

Result<std::optional<Owner>> find_owner(const std::string& user) {
  if (user.empty()) return std::nullopt;
  const size_t colon = user.find(':');
  const std::string name = user.substr(0, colon);
  const Result<drivers::Account> account = drivers::find_account(name);
  const std::optional<uint32_t> number = numeric_id(name);
  if (!account && !number) return account.error().within("cannot chown it");
  Owner owner = account ? Owner{account->uid, account->gid} : Owner{*number, *number};
  if (colon == std::string::npos) return owner;

  const std::string group_name = user.substr(colon + 1);
  const group* const found = getgrnam(group_name.c_str());
  const std::optional<uint32_t> gid = found != nullptr ? found->gr_gid : numeric_id(group_name);
  if (!gid) return invalid("cannot chown it: this node has no group {}", quote(group_name));
  owner.gid = *gid;
  return owner;
}

Result<Fetched> deliver(const Order& order, std::optional<Owner> owner) {
  const Result<ArtifactSource> source = parse_artifact_source(order.request.source, order.request.options);
  if (!source) return source.error();
  Result<Names> destination = names_of(order.request.destination);
  if (!destination) return destination.error();
  if (destination->empty()) return invalid("it has no destination");
  return Delivery(order, owner, *std::move(destination)).run(*source);
}

}  // namespace berth::artifacts
