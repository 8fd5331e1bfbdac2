import Foundation

#if canImport(FoundationNetworking)
    import FoundationNetworking

    /// One session for the life of the process: freeing one that has spoken TLS crashes
    /// FoundationNetworking. Its connections are reused, so `ReplyReader` refuses libcurl's
    /// attempt to send a body again when one dies.
    struct Session: Sendable {
        /// FoundationNetworking fails a task that is resumed in the middle of its reply.
        static let canSuspendTasks = false

        private static let shared: URLSession = {
            let configuration = URLSessionConfiguration.ephemeral
            configuration.disableStorage()
            // No limit, so that a stalled call holds up no other.
            configuration.httpMaximumConnectionsPerHost = 0
            return URLSession(
                configuration: configuration, delegate: TaskEventForwarder(), delegateQueue: nil)
        }()

        var urlSession: URLSession { Self.shared }
    }

    /// FoundationNetworking 6.0 gives these two events to the session's delegate alone.
    private final class TaskEventForwarder: NSObject, URLSessionDataDelegate {
        func urlSession(_ session: URLSession, dataTask: URLSessionDataTask, didReceive data: Data)
        {
            (dataTask.delegate as? ReplyReader)?.urlSession(
                session, dataTask: dataTask, didReceive: data)
        }

        func urlSession(
            _ session: URLSession, task: URLSessionTask, didCompleteWithError error: (any Error)?
        ) {
            (task.delegate as? ReplyReader)?.urlSession(
                session, task: task, didCompleteWithError: error)
        }
    }
#else
    import Security

    /// One transport's session, which keeps its connections. When one of them dies, URLSession may
    /// repeat a GET, but not a POST (Apple's Technical Q&A QA1941).
    final class Session: Sendable {
        static let canSuspendTasks = true

        let urlSession: URLSession

        init(rootCertificates: [Data]?, configure: (URLSessionConfiguration) -> Void) {
            let configuration = URLSessionConfiguration.ephemeral
            configuration.connectionProxyDictionary = [:]
            configure(configuration)
            configuration.disableStorage()
            // In effect no limit, so that a stalled call holds up no other.
            configuration.httpMaximumConnectionsPerHost = 10_000
            let delegate = rootCertificates.map { RootCertificateDelegate(certificates: $0) }
            urlSession = URLSession(
                configuration: configuration, delegate: delegate, delegateQueue: nil)
        }

        /// A reply that is still open outlives its transport.
        deinit { urlSession.finishTasksAndInvalidate() }
    }

    private final class RootCertificateDelegate: NSObject, URLSessionDelegate {
        private let certificates: [Data]

        init(certificates: [Data]) {
            self.certificates = certificates
        }

        func urlSession(
            _ session: URLSession, didReceive challenge: URLAuthenticationChallenge
        ) async -> (URLSession.AuthChallengeDisposition, URLCredential?) {
            guard let trust = challenge.protectionSpace.serverTrust else {
                return (.rejectProtectionSpace, nil)
            }
            let roots = certificates.compactMap { SecCertificateCreateWithData(nil, $0 as CFData) }
            guard !roots.isEmpty,
                SecTrustSetAnchorCertificates(trust, roots as CFArray) == errSecSuccess,
                SecTrustEvaluateWithError(trust, nil)
            else {
                return (.cancelAuthenticationChallenge, nil)
            }
            return (.useCredential, URLCredential(trust: trust))
        }
    }
#endif

extension URLSessionConfiguration {
    fileprivate func disableStorage() {
        urlCache = nil
        httpCookieStorage = nil
        urlCredentialStorage = nil
    }
}
