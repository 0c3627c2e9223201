#include <algorithm>
#include <thread>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/rendezvous.hpp"
#include "support.hpp"

namespace berth::tmpl {
namespace {

std::vector<std::string> queries_of(std::string_view text) {
  std::vector<std::string> queries;
  for (const Lookup& lookup : render_text(text).lookups) {
    queries.push_back(describe(lookup.query));
  }
  return queries;
}

TEST(Render, UsesOtherDelimiters) {
  EXPECT_EQ(outcome_of("{{ a }} [[- /* c */ -]] [[ print 1 -]] !", usual_inputs(), {"[[", "]]"}),
            "{{ a }}1!");
  EXPECT_EQ(outcome_of("%%1%% ((2))", usual_inputs(), {"%%", "%%"}), "1 ((2))");
  EXPECT_EQ(outcome_of("{{ 1 }}", usual_inputs(), {"", ""}), "1");
}

TEST(Render, TakesTimeAndChanceFromItsInputs) {
  EXPECT_EQ(
      outcome_of(
          R"({{ timestamp }} {{ timestamp "unix" }} {{ timestamp "Jan 2 05.0" }} {{ sprig_ago 1749283690 }})"),
      "2025-06-07T08:09:10Z 1749283750 Jun 7 10.5 1m1s");
  const std::string text = "{{ sprig_randInt 0 1000000000 }}";
  EXPECT_EQ(outcome_of(text, {.seed = 1}), outcome_of(text, {.seed = 1}));
  EXPECT_NE(outcome_of(text, {.seed = 1}), outcome_of(text, {.seed = 2}));
}

TEST(Render, SharesAProgramBetweenThreads) {
  const Parsed parsed = parse(
      R"({{ range 50 }}{{ scratch.MapSet "m" (print .) . }}{{ end }}{{ scratch.MapValues "m" | toYAML | len }})");
  std::vector<std::jthread> threads;
  for (int count = 0; count < 4; ++count) {
    threads.emplace_back([&] { EXPECT_EQ(render(*parsed.program, {}).text, "239"); });
  }
}

TEST(Lookups, OnePassFindsAllThatItCanAndReportsNoFault) {
  const Rendering rendering =
      render_text(R"(a{{ key "k" }}{{ range service "web" }}{{ key .Name }}{{ end }})"
                  R"({{ keyExists "k" }}{{ (nomadVar (print "v")).x }}{{ key "unreached" }})");
  EXPECT_EQ(rendering.text, "");
  EXPECT_FALSE(rendering.fault);
  std::vector<std::string> labels;
  for (const Lookup& lookup : rendering.lookups) {
    EXPECT_TRUE(lookup.missing);
    labels.push_back(lookup.label);
  }
  EXPECT_THAT(labels, testing::ElementsAre(R"(key "k")", R"(service "web")", R"(nomadVar "v")"));
}

TEST(Lookups, AreNamedByTheirExpressionOnceASecretHasBeenRead) {
  const std::string text = R"({{ nomadVar (print "a/" (key "k")) }})";
  const Rendering rendering = render_text(text, answered_with(text, R"([{"Value":"aHVudGVyMg=="}])"));
  ASSERT_EQ(rendering.lookups.size(), 2U);
  EXPECT_EQ(rendering.lookups[1].query.path, "/v1/var/a/hunter2");
  EXPECT_EQ(rendering.lookups[1].label, R"(nomadVar (print "a/" (key "k")))");
}

TEST(Times, MonthsAndWeekdaysAreNumbersWithNames) {
  const std::string text = R"({{ with sprig_toDate "2006-01-02" "2024-12-01" -}}
                              {{ printf "%02d %d" .Month .Weekday }} {{ .Month }} {{ .Weekday.String }}{{ end }})";
  EXPECT_EQ(outcome_of(text), "12 0 December Sunday");
}

TEST(Lookups, WordTheirQueries) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {R"(nomadVar "a/b.c@prod.west")", "cluster /v1/var/a/b.c?namespace=prod&region=west"},
      {R"(nomadVarList "/@*")", "cluster /v1/vars?namespace=*"},
      {R"(nomadService 2 "key" "v1.api@west")", "cluster /v1/service/api?region=west"},
      {R"(key "a b?ns=n&partition=p@east")", "consul /v1/kv/a b?dc=east&ns=n&partition=p"},
      {R"(service "t.web?peer=p@east~_agent|any")",
       "consul /v1/health/service/web?dc=east&near=_agent&peer=p&tag=t"},
      {"tree `/`", "consul /v1/kv/?recurse=true"},
      {"key `a//b`", "consul /v1/kv/a/b"},
      {"node", "consul /v1/agent/self"},
      {"peerings `?partition=p`", "consul /v1/peerings?partition=p"},
      {"partitions", "consul /v1/partitions"},
      {R"(file "../alloc/x")", "file ../alloc/x"},
      {R"(secret "kv/a%20b?version=2")", "vault_read kv/a b?version=2"},
      {R"(pkiCert "pki/issue/r" "ttl=1h" "common_name=a")",
       R"(vault_certificate pki/issue/r {"common_name":"a","ttl":"1h"})"},
  };
  for (const auto& [call, query] : cases) {
    EXPECT_THAT(queries_of("{{ " + call + " }}"), testing::ElementsAre(query));
  }
}

TEST(Lookups, TheOrderOfASecretsArgumentsDoesNotCount) {
  const Rendering rendering =
      render_text(R"({{ secret "pki/issue/r" "a=1" "b=2" }}{{ "a=1" | secret "pki/issue/r" "b=2" }})");
  ASSERT_EQ(rendering.lookups.size(), 1U);
  EXPECT_EQ(rendering.lookups[0].label, R"(secret "pki/issue/r")");
}

TEST(Lookups, StayInsideTheirEndpoint) {
  for (const std::string call :
       {"key `../agent/self`", "nomadVar `a/../../nodes`", "secret `kv/%2e%2e/sys`", "node `..`"}) {
    EXPECT_THAT(outcome_of("{{ " + call + " }}"), testing::HasSubstr(R"(has ".." in its path)"));
  }
}

TEST(Lookups, ChooseInstancesAsTheApiDoes) {
  std::vector<std::string> ids{"a", "b", "c", "d"};
  std::ranges::sort(ids, {}, [](const std::string& id) { return rendezvous_rank("key", id); });
  const std::string text = R"({{ range nomadService 2 "key" "api" }}{{ .ID }}{{ end }})";
  EXPECT_EQ(outcome_of(text, answered_with(text, R"([{"ID":"a"},{"ID":"b"},{"ID":"c"},{"ID":"d"}])")),
            ids[0] + ids[1]);
}

TEST(Lookups, SplitACertificateIntoItsParts) {
  const std::string text =
      R"({{ with pkiCert "pki/issue/r" }}{{ .Cert }}{{ .Data.Key }}{{ .CA }}{{ len .CAChain }}{{ end }})";
  const auto pem = [](std::string_view name, std::string_view content, std::string_view line_break) {
    return fmt::format("-----BEGIN {0}-----{2}{1}{2}-----END {0}-----", name, content, line_break);
  };
  const std::string body = fmt::format(
      R"({{"data":{{"certificate":"{0}","private_key":"{1}","issuing_ca":"{2}","ca_chain":["{2}","{3}"]}}}})",
      pem("CERTIFICATE", "leaf", "\\n"), pem("EC PRIVATE KEY", "key", "\\n"),
      pem("CERTIFICATE", "issuer", "\\n"), pem("CERTIFICATE", "root", "\\n"));
  EXPECT_EQ(outcome_of(text, answered_with(text, body)),
            fmt::format("{}\n{}\n{}\n2", pem("CERTIFICATE", "leaf", "\n"), pem("EC PRIVATE KEY", "key", "\n"),
                        pem("CERTIFICATE", "issuer", "\n")));
}

TEST(Lookups, ReadAFile) {
  const std::string text = R"({{ file "local/a" | toUpper }})";
  Inputs inputs = answered_with(text, "content");
  EXPECT_EQ(outcome_of(text, inputs), "CONTENT");
  inputs.answers.begin()->second = share(Answer());
  EXPECT_TRUE(render_text(text, inputs).lookups.at(0).missing);
}

TEST(Lookups, SurviveAnswersOfTheWrongShape) {
  for (const std::string call :
       {"nomadVar `a`", "nomadVarList", "nomadService `a`", "nomadServices", "key `a`", "tree `a` | explode",
        "service `a|any` | byTag", "services", "node `a`", "nodes", "peerings", "secret `a`", "secrets `a`",
        "pkiCert `a`"}) {
    const std::string text = "{{ " + call + " | toJSON }}";
    for (const std::string body :
         {"null", "7", "[null,1,[]]", R"({"Items":[1],"data":3,"Services":{"a":null}})",
          R"([{"Port":1.5,"Tags":[1],"Checks":[null]}])"}) {
      EXPECT_FALSE(render_text(text, answered_with(text, body)).fault) << call << body;
    }
    EXPECT_THAT(outcome_of(text, answered_with(text, "<html>")), testing::EndsWith("is not JSON"));
  }
}

}  // namespace
}  // namespace berth::tmpl
