#pragma once

#include <ctime>
#include <string>
#include <vector>

#include "system/remote/aws_profile.h"
#include "system/remote/url.h"

namespace seekless::system {

// The headers that sign a GET of `object`, whose path is encoded already, by AWS's Signature Version 4. libcurl can
// do this only from 7.75 on, which RHEL 8 and Ubuntu 20.04 lack.
std::vector<std::string> SigningHeaders(const Url& object, const std::string& region, const AwsKeys& keys,
                                        std::time_t now);

}  // namespace seekless::system
