#if os(Linux)
    internal import CA2AResponseBridge
    internal import CA2AResponseCurl
    import Foundation

    /// What libcurl knows of a transfer that failed. Only codes are read, never text.
    struct CurlFailure {
        let code: CURLcode
        let curl: UnsafeMutableRawPointer
        let hasProxy: Bool
        let maybeSent: Bool
        let hasReply: Bool

        var interruption: Interruption {
            let fault: Interruption.Fault =
                switch code {
                case CURLE_SSL_CONNECT_ERROR, CURLE_PEER_FAILED_VERIFICATION,
                    CURLE_SSL_CACERT_BADFILE:
                    .tls
                case CURLE_ABORTED_BY_CALLBACK: .cancelled
                default: maybeSent ? .other : .connect
                }
            return maybeSent ? .maybeSent(fault) : .beforeSending(fault)
        }

        var cause: FaultName? { maybeSent ? causeAfterSending : causeBeforeSending }

        private var causeBeforeSending: FaultName? {
            switch code {
            case CURLE_ABORTED_BY_CALLBACK: nil
            case CURLE_COULDNT_RESOLVE_HOST: .nameNotFound
            case CURLE_COULDNT_RESOLVE_PROXY: .proxyNotFound
            case CURLE_COULDNT_CONNECT: hasProxy ? .proxyUnreachable : systemCause
            case CURLE_PEER_FAILED_VERIFICATION: certificateCause
            case CURLE_SSL_CACERT_BADFILE: .unknownAuthority
            case CURLE_SSL_CONNECT_ERROR: nil
            case _ where number(CURLINFO_HTTP_CONNECTCODE) == 407: .proxyWantsCredentials
            default: hasProxy ? .proxyRefused : nil
            }
        }

        private var causeAfterSending: FaultName? {
            switch code {
            case CURLE_BAD_CONTENT_ENCODING: .undecodable
            case CURLE_UNSUPPORTED_PROTOCOL, CURLE_WEIRD_SERVER_REPLY: .notHttp
            case CURLE_GOT_NOTHING, CURLE_RECV_ERROR, CURLE_SEND_ERROR:
                hasReply ? nil : .hungUp
            default: nil
            }
        }

        private var systemCause: FaultName? {
            switch Int32(number(CURLINFO_OS_ERRNO)) {
            case ECONNREFUSED: .refused
            case EHOSTUNREACH, ENETUNREACH: .unreachable
            default: nil
            }
        }

        /// The numbers are OpenSSL's `X509_V_ERR` codes. libcurl checks the name itself, and
        /// then leaves one of the two that name no fault.
        private var certificateCause: FaultName? {
            switch number(CURLINFO_SSL_VERIFYRESULT) {
            case 2, 18...21: .unknownAuthority
            case 9, 10: .certificateOutOfDate
            case 0, 1: .wrongHostName
            default: nil
            }
        }

        private func number(_ info: CURLINFO) -> Int { ca2a_curl_get_long(curl, info) }
    }
#endif
