#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/result.hpp"
#include "base/time.hpp"

struct x509_st;

// Making and reading X.509 certificates, as PEM text.
namespace berth::net {

// Keys are ECDSA on P-256.
struct KeyedCertificate {
  std::string certificate;
  std::string key;
};

struct Validity {
  Timestamp from;
  Duration length{};
};

struct AuthoritySpec {
  std::string common_name;                                   // Empty for one that no other CA has.
  std::vector<std::pair<std::string, std::string>> subject;  // Before the common name, as in {"C", "US"}.
  std::vector<std::string> permitted_domains;                // Empty for all.
  Validity validity;
};

// For use as a server and as a client.
struct CertificateSpec {
  std::vector<std::string> dns_names;  // The first is also the common name.
  std::vector<std::string> ip_addresses;
  Validity validity;
};

Result<KeyedCertificate> create_authority(const AuthoritySpec& spec);
Result<KeyedCertificate> issue_certificate(const CertificateSpec& spec, const KeyedCertificate& authority);

struct CertificateFacts {
  std::string serial;  // Decimal.
  std::string subject;
  std::string common_name;
  std::string issuer;  // Its common name.
  Timestamp expires;
  std::vector<std::string> dns_names;
  std::vector<std::string> ip_addresses;
  std::vector<std::string> permitted_domains;
};

// Of the first certificate in the text.
Result<CertificateFacts> inspect_certificate(std::string_view pem);
CertificateFacts facts_of(x509_st* certificate);

}  // namespace berth::net
