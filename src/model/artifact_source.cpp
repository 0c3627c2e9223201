#include "model/artifact_source.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <optional>
#include <utility>
#include <vector>

#include "base/base64.hpp"
#include "base/text.hpp"

namespace berth {
namespace {

constexpr size_t npos = std::string_view::npos;

// A longer name comes before its own ending.
constexpr auto packings = std::to_array<std::pair<std::string_view, Packing>>({
    {"tar.gz", Packing::archive},
    {"tar.bz2", Packing::archive},
    {"tar.xz", Packing::archive},
    {"tar.zst", Packing::archive},
    {"tgz", Packing::archive},
    {"tbz2", Packing::archive},
    {"txz", Packing::archive},
    {"tzst", Packing::archive},
    {"tar", Packing::archive},
    {"zip", Packing::archive},
    {"gz", Packing::compressed},
    {"bz2", Packing::compressed},
    {"xz", Packing::compressed},
    {"zst", Packing::compressed},
});

constexpr auto digest_lengths = std::to_array<std::pair<std::string_view, size_t>>(
    {{"md5", 32}, {"sha1", 40}, {"sha256", 64}, {"sha512", 128}});

constexpr auto own_options = std::to_array<std::string_view>({"archive", "checksum", "filename"});
constexpr auto git_options = std::to_array<std::string_view>({"ref", "depth", "sshkey"});

std::string decoded(std::string_view text) {
  std::string plain;
  for (size_t i = 0; i < text.size(); ++i) {
    unsigned char byte = 0;
    const char* const digits = text.data() + i + 1;
    const bool is_escape = text[i] == '%' && i + 2 < text.size() &&
                           std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
    plain += is_escape ? static_cast<char>(byte) : text[i];
    if (is_escape) i += 2;
  }
  return plain;
}

std::string encoded(std::string_view text) {
  std::string escaped;
  for (const unsigned char c : text) {
    const bool is_plain = std::isalnum(c) != 0 || c == '-' || c == '.' || c == '_' || c == '~';
    escaped += is_plain ? std::string(1, static_cast<char>(c)) : fmt::format("%{:02X}", c);
  }
  return escaped;
}

// [GETTER::][SCHEME://]REST[//SUBDIR][?QUERY]
struct Parts {
  std::string getter;
  std::string scheme;
  std::string rest;
  std::string subdir;
  std::string query;
};

std::string take_prefix(std::string_view& text, std::string_view mark) {
  const size_t end = text.find(mark);
  const auto is_word = [](unsigned char c) { return std::isalnum(c) != 0 || c == '+'; };
  if (end == npos || !std::ranges::all_of(text.substr(0, end), is_word)) return "";
  return to_lower(std::exchange(text, text.substr(end + mark.size())).substr(0, end));
}

std::string take_suffix(std::string_view& text, std::string_view mark) {
  const size_t start = text.find(mark);
  return start == npos ? ""
                       : std::string(std::exchange(text, text.substr(0, start)).substr(start + mark.size()));
}

Parts take_apart(std::string_view source) {
  source = trim(source);
  Parts parts;
  take_suffix(source, "#");
  parts.query = take_suffix(source, "?");
  parts.getter = take_prefix(source, "::");
  parts.scheme = take_prefix(source, "://");
  parts.subdir = take_suffix(source, "//");
  parts.rest = source;
  return parts;
}

// "github.com/owner/repository/directory" and "git@host:path" stand for git URLs.
void expand_shorthand(Parts& parts) {
  const std::vector<std::string_view> names = split(parts.rest, '/');
  if (!parts.scheme.empty() || names.empty()) return;
  const std::string_view host = names.front();
  if (names.size() >= 3 && (host == "github.com" || host == "gitlab.com" || host == "bitbucket.org")) {
    // GitLab nests groups, so a name that ends in ".git" marks the repository.
    const auto marked =
        std::ranges::find_if(names, [](std::string_view name) { return name.ends_with(".git"); });
    const auto end = marked != names.end() ? marked + 1 : names.begin() + 3;
    if (end != names.end()) parts.subdir = join(std::vector(end, names.end()), "/") + "/" + parts.subdir;
    parts.rest = join(std::vector(names.begin(), end), "/") + (marked != names.end() ? "" : ".git");
    parts.scheme = "https";
    parts.getter = "git";
  } else if (host.find('@') != npos && host.find(':') != npos &&
             (parts.getter == "git" || host.starts_with("git@"))) {
    parts.getter = "git";
  } else {
    parts.getter = "unknown";
  }
}

// Moves the options that are ours out of the query, and the others into it.
StringMap sort_options(std::string& query, const StringMap& options, bool is_git) {
  const auto is_ours = [&](std::string_view key) {
    return std::ranges::count(own_options, key) > 0 || (is_git && std::ranges::count(git_options, key) > 0);
  };
  StringMap ours;
  std::vector<std::string> passed_on;
  for (const std::string_view item : split(query, '&')) {
    std::string_view key = item;
    const std::string value = take_suffix(key, "=");
    if (is_ours(key)) {
      ours[std::string(key)] = decoded(value);
    } else if (!item.empty() && !options.contains(decoded(key))) {
      passed_on.emplace_back(item);
    }
  }
  for (const auto& [key, value] : options) {
    if (is_ours(key)) {
      ours[key] = value;
    } else {
      passed_on.push_back(encoded(key) + "=" + encoded(value));
    }
  }
  query = join(passed_on, "&");
  return ours;
}

Status choose_packing(const std::string& option, ArtifactSource& source) {
  if (parse_bool(option) == false) return {};
  const bool by_name = option.empty() || parse_bool(option) == true;
  for (const auto& [name, packing] : packings) {
    const bool is_ending = source.file_name.ends_with("." + std::string(name));
    if (by_name ? !is_ending : option != name) continue;
    source.packing = packing;
    if (is_ending) source.file_name.resize(source.file_name.size() - name.size() - 1);
    return {};
  }
  if (by_name) return {};
  return invalid(R"(the option archive must be false or a format such as "zip" or "tar.gz", not {})",
                 quote(option));
}

Status take_http_options(StringMap options, ArtifactSource& source) {
  source.file_name = url_file_name(source.url);
  if (Status chosen = choose_packing(options["archive"], source); !chosen) return chosen;
  if (!options["filename"].empty()) source.file_name = options["filename"];
  if (std::ranges::count(split(source.file_name, '/'), "..") > 0 || source.file_name.find('\0') != npos) {
    return invalid("the file name {} leads out of the destination", quote(source.file_name));
  }
  if (!source.subdir.empty() && source.packing != Packing::archive) {
    return invalid("// selects a part of an archive or a repository, and this is neither");
  }
  const std::string& checksum = options["checksum"];
  if (checksum.starts_with("file:")) {
    source.digest_url = checksum.substr(checksum.find(':') + 1);
  } else if (!checksum.empty()) {
    const Result<Digest> digest = parse_digest(checksum);
    if (!digest) return digest.error();
    source.digest = *digest;
  }
  return {};
}

Status take_git_options(StringMap options, ArtifactSource& source) {
  if (!options["checksum"].empty()) return invalid("a repository has no checksum; set ref to a commit");
  source.ref = options["ref"];
  if (source.ref.starts_with('-')) return invalid("the option ref cannot start with a dash");
  source.depth = options["depth"].empty() ? 0 : parse_integer(options["depth"]).value_or(-1);
  if (source.depth < 0)
    return invalid("the option depth must be a number of commits, not {}", quote(options["depth"]));
  const std::optional<std::string> key = base64_decode(options["sshkey"]);
  if (!key) return invalid("the option sshkey is not base64");
  source.ssh_key = *key;
  return {};
}

}  // namespace

bool needs_unbuilt_getter(std::string_view source) {
  const Parts parts = take_apart(source);
  const std::string& kind = parts.getter.empty() ? parts.scheme : parts.getter;
  const std::string host = parts.rest.substr(0, parts.rest.find('/'));
  if (kind.empty()) return host.ends_with(".amazonaws.com") || host.ends_with(".googleapis.com");
  return kind == "s3" || kind == "gcs" || kind == "gs" || kind == "hg";
}

Result<ArtifactSource> parse_artifact_source(std::string_view source, const StringMap& options) {
  if (needs_unbuilt_getter(source))
    return invalid("Berth cannot fetch from S3, GCS or Mercurial; use an https:// URL");
  if (std::ranges::any_of(trim(source), [](unsigned char c) { return c < ' '; })) {
    return invalid("the source holds a control character");
  }
  Parts parts = take_apart(source);
  expand_shorthand(parts);
  const bool is_http = parts.scheme == "http" || parts.scheme == "https";
  ArtifactSource parsed{.is_git = parts.getter == "git" || (parts.getter.empty() && parts.scheme == "git"),
                        .subdir = parts.subdir};
  const bool is_known =
      parsed.is_git ? is_http || parts.scheme.empty() || parts.scheme == "ssh" || parts.scheme == "git"
                    : is_http && (parts.getter.empty() || parts.getter.starts_with("http"));
  if (!is_known || parts.rest.empty() || parts.rest.starts_with('/') || parts.rest.starts_with('-')) {
    return invalid(
        "the source must be an http:// or https:// URL, or git:: and the URL of a remote repository");
  }
  if (std::ranges::count(split(parsed.subdir, '/'), "..") > 0)
    return invalid("the part after // cannot contain \"..\"");

  StringMap ours = sort_options(parts.query, options, parsed.is_git);
  parsed.url = parts.rest + (parts.query.empty() ? "" : "?" + parts.query);
  if (!parts.scheme.empty()) parsed.url = parts.scheme + "://" + replace_all(parsed.url, " ", "%20");
  const Status taken =
      parsed.is_git ? take_git_options(std::move(ours), parsed) : take_http_options(std::move(ours), parsed);
  if (!taken) return taken.error();
  return parsed;
}

std::string public_url(std::string_view url) {
  const size_t scheme = url.find("://");
  const size_t host = scheme == npos ? 0 : scheme + 3;
  std::string shown(url.substr(0, url.find_first_of("?#")));
  if (host >= shown.size()) return shown;
  // A password may hold a slash that should have been escaped, so the last @ counts if a colon precedes it.
  const size_t at = shown.rfind('@');
  const size_t slash = shown.find('/', host);
  const size_t colon = shown.find(':', host);
  const bool has_port = colon < slash && parse_integer(shown.substr(colon + 1, slash - colon - 1));
  if (at != npos && at >= host && (at < slash || (colon < slash && !has_port)))
    shown.erase(host, at + 1 - host);
  return shown;
}

std::string url_file_name(std::string_view url) {
  const std::string rest = take_apart(url).rest;
  const size_t slash = rest.rfind('/');
  if (slash == npos) return "";
  const std::string name = decoded(rest.substr(slash + 1));
  return name.substr(name.rfind('/') + 1);
}

Result<Digest> parse_digest(std::string_view text) {
  const std::string lower = to_lower(trim(text));
  const size_t colon = lower.find(':');
  const std::string hex = lower.substr(colon + 1);
  for (const auto& [name, length] : digest_lengths) {
    if (hex.size() == length && hex.find_first_not_of("0123456789abcdef") == npos &&
        (colon == npos || lower.substr(0, colon) == name)) {
      return Digest{std::string(name), hex};
    }
  }
  return invalid("{} is not a checksum: write md5, sha1, sha256 or sha512, a colon and the digest",
                 quote(text));
}

Result<Digest> find_digest(std::string_view list, std::string_view file_name) {
  for (const std::string_view written : split(list, '\n')) {
    const std::string_view line = trim(written);
    std::string_view hex = line.substr(0, line.find_first_of(" \t"));
    std::string_view name = trim(line.substr(hex.size()));
    if (const size_t close = name.rfind(") = "); name.starts_with('(') && close != npos) {
      hex = name.substr(close + 4);
      name = name.substr(1, close - 1);
    }
    if (name.starts_with('*')) name.remove_prefix(1);
    Result<Digest> digest = parse_digest(hex);
    if (digest && (name.empty() || name == "-" || name.substr(name.rfind('/') + 1) == file_name))
      return digest;
  }
  return not_found("it lists no checksum for {}", quote(file_name));
}

}  // namespace berth
