// What differs between a web server and S3: a file's address, and how to be let in.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "system/remote/request.h"
#include "system/remote/url.h"

namespace seekless::system {

// Thread-safe.
class Service {
 public:
  virtual ~Service() = default;

  virtual Request RequestFor(std::string_view file) const = 0;
  // Learns what it can from a refusal, and reads the keys anew. Returns whether a new request would differ.
  virtual bool Adjust(const Request& refused, const Response& response) const = 0;
  // What the server refused, such as "the bearer token", and what to do. It holds no secret.
  virtual std::string DescribeKeys() const = 0;
};

std::unique_ptr<Service> MakeWebService(const Url& pack);
std::unique_ptr<Service> MakeS3Service(const Url& pack);

// `secret` without the white space around it. Throws UsageError, which names `source`, if it cannot go in a header.
std::string CheckedSecret(std::string_view secret, std::string_view source);

// The file of certificates that the environment names, if any.
std::string ChosenCertificates();

}  // namespace seekless::system
