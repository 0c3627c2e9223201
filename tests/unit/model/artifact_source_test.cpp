#include "model/artifact_source.hpp"

#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include <gmock/gmock.h>

namespace berth {
namespace {

using testing::HasSubstr;

const std::string md5(32, 'a');

ArtifactSource parse(const std::string& source, const StringMap& options = {}) {
  const Result<ArtifactSource> parsed = parse_artifact_source(source, options);
  EXPECT_TRUE(parsed) << source << ": " << parsed.error().message;
  return parsed ? *parsed : ArtifactSource();
}

TEST(ArtifactSources, OfGit) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"git::https://a.io/r", "https://a.io/r"},
      {"git::ssh://git@a.io:2222/r.git//d", "ssh://git@a.io:2222/r.git"},
      {"git://a.io/r?ref=v1&depth=1", "git://a.io/r"},
      {"git@a.io:team/r.git", "git@a.io:team/r.git"},
      {"git::me@a.io:r", "me@a.io:r"},
      {"github.com/team/r", "https://github.com/team/r.git"},
      {"git::gitlab.com/a/b/r.git//d", "https://gitlab.com/a/b/r.git"},
  };
  for (const auto& [source, url] : cases) {
    EXPECT_TRUE(parse(source).is_git) << source;
    EXPECT_EQ(parse(source).url, url);
  }
  EXPECT_EQ(parse("github.com/team/r/a/b").subdir, "a/b/");
  const ArtifactSource full =
      parse("git::https://a.io/r//d?ref=old&depth=2", {{"ref", "new"}, {"sshkey", "a2V5"}});
  EXPECT_EQ(std::tuple(full.subdir, full.ref, full.depth, full.ssh_key), std::tuple("d", "new", 2, "key"));
}

TEST(ArtifactSources, KeepTheQueryThatIsTheServers) {
  const ArtifactSource source =
      parse("https://a.io/x%20y.tar.gz//*/bin?sig=a%2Bb&ref=1&checksum=" + md5, {{"k", "a&b"}});
  EXPECT_FALSE(source.is_git);
  EXPECT_EQ(source.url, "https://a.io/x%20y.tar.gz?sig=a%2Bb&ref=1&k=a%26b");
  EXPECT_EQ(source.subdir, "*/bin");
  EXPECT_EQ(source.digest, (Digest{"md5", md5}));
  EXPECT_EQ(parse("https://a.io/x?checksum=file:https://a.io/SUMS").digest_url, "https://a.io/SUMS");
}

TEST(ArtifactSources, AreUnpackedByNameOrOption) {
  EXPECT_EQ(parse("http://a.io/x.tgz?v=1").packing, Packing::archive);
  EXPECT_EQ(parse("http://a.io/x.jar").packing, Packing::none);
  EXPECT_EQ(parse("http://a.zip").packing, Packing::none);
  EXPECT_EQ(parse("http://a.io/x.img.xz").file_name, "x.img");
  EXPECT_EQ(parse("http://a.io/x.zip", {{"archive", "false"}}).file_name, "x.zip");
  EXPECT_EQ(parse("http://a.io/x", {{"archive", "tar.gz"}}).packing, Packing::archive);
  EXPECT_EQ(parse("http://a.io/..%2F..%2Fx").file_name, "x");
}

TEST(ArtifactSources, ThatAreRefused) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"s3://bucket/x", "S3"},
      {"bucket.s3.amazonaws.com/x", "S3"},
      {"gcs::https://www.googleapis.com/x", "GCS"},
      {"hg::https://a.io/r", "Mercurial"},
      {"", "must be an http://"},
      {"/etc/hosts", "must be an http://"},
      {"file:///etc/hosts", "must be an http://"},
      {"git::file:///srv/r", "remote repository"},
      {"git::/srv/r", "remote repository"},
      {"git::-x@a:b", "remote repository"},
      {"git::https://a.io/r?ref=--orphan", "dash"},
      {"git::https://a.io/r?depth=x", "depth"},
      {"git::https://a.io/r//../x", R"("..")"},
      {"https://a.io/x?filename=../y", "leads out"},
      {"https://a.io/x?archive=rar", "option archive"},
      {"https://a.io/x?checksum=sha1:" + md5, "not a checksum"},
      {"https://a.io/x\r\nHost: b", "control character"},
  };
  for (const auto& [source, expected] : cases) {
    const Result<ArtifactSource> parsed = parse_artifact_source(source, {});
    EXPECT_THAT(parsed ? "(accepted)" : parsed.error().message, HasSubstr(expected)) << source;
  }
  EXPECT_FALSE(needs_unbuilt_getter("https://s3.amazonaws.com/bucket/x"));
  EXPECT_FALSE(needs_unbuilt_getter("${meta.source}"));
}

TEST(ArtifactSources, AreShownWithoutSecrets) {
  EXPECT_EQ(public_url("git::https://me:pw@a.io/r?sshkey=k"), "git::https://a.io/r");
  EXPECT_EQ(public_url("https://me:p/w@a.io/x"), "https://a.io/x");
  EXPECT_EQ(public_url("https://a.io:8443/@scope/x"), "https://a.io:8443/@scope/x");
}

TEST(ChecksumLists, ComeInBothStyles) {
  const std::string other(32, 'b');
  EXPECT_EQ(find_digest(other + "  xx\n" + md5 + " *./dist/x\r\n", "x")->hex, md5);
  EXPECT_EQ(find_digest("MD5 (y) = " + other + "\nMD5 (x) = " + md5, "x")->hex, md5);
  EXPECT_EQ(find_digest(md5 + "\n", "x")->hex, md5);
  EXPECT_FALSE(find_digest(md5 + "  y\n<html>", "x"));
}

}  // namespace
}  // namespace berth
