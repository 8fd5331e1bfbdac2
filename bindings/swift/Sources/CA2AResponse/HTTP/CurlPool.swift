#if os(Linux)
    internal import CA2AResponseBridge
    internal import CA2AResponseCurl
    import Foundation

    /// One libcurl multi handle, which keeps the connections, and the thread that drives it while
    /// there are transfers. libcurl cannot share connections between threads that run at once.
    ///
    /// `lock` guards every variable. While `isRunning`, others may do no more to `multi` than wake it.
    final class CurlPool: @unchecked Sendable {
        private typealias Ending = (pipe: ReplyPipe, result: Result<Void, Interruption>)

        private let lifetime: TimeInterval
        private let maxIdle = Int(clamping: ffiConstants().maxIdleConnections)
        private let lock = NSLock()
        private let idleTimer = DispatchSource.makeTimerSource()
        private var multi: UnsafeMutableRawPointer?
        private var arrivals: [CurlTransfer] = []
        private var isRunning = false

        init(lifetime: TimeInterval = CurlReuse.lifetime) {
            self.lifetime = lifetime
            // libcurl closes old connections only when a transfer starts.
            idleTimer.setEventHandler { [weak self] in self?.closeIfIdle() }
            idleTimer.schedule(deadline: .distantFuture)
            idleTimer.activate()
        }

        deinit {
            idleTimer.cancel()
            closeIfIdle()
        }

        /// The transfer's pipe gets the reply, or the reason why there is none.
        func start(_ transfer: CurlTransfer) throws {
            try lock.withLock {
                multi = multi ?? curl_multi_init()
                guard let multi else { throw Interruption.beforeSending(.connect) }
                transfer.pipe.observe { curl_multi_wakeup(multi) }
                arrivals.append(transfer)
                curl_multi_wakeup(multi)
                guard !isRunning else { return }
                isRunning = true
                // The last replies end only once this thread has let go of the pool, so that it is
                // not left closing connections while the process exits.
                let pool = Unmanaged.passRetained(self)
                Thread.detachNewThread {
                    let last = withoutSigpipe { pool.takeRetainedValue().runUntilIdle() }
                    for (pipe, result) in last { pipe.finish(result) }
                }
            }
        }

        /// Returns how the last transfers ended, which their pipes have yet to learn.
        private func runUntilIdle() -> [Ending] {
            let multi = lock.withLock { self.multi }
            var running: [CurlTransfer] = []
            while true {
                lock.withLock {
                    running += arrivals
                    arrivals = []
                }
                let ended = advance(running, on: multi)
                running.removeAll { $0.result != nil }
                if running.isEmpty && stopUnlessNeeded() { return ended }
                for (pipe, result) in ended { pipe.finish(result) }
                curl_multi_poll(multi, nil, 0, 1000, nil)
            }
        }

        /// Does all that needs no waiting, and returns how any transfers have ended.
        private func advance(
            _ transfers: [CurlTransfer], on multi: UnsafeMutableRawPointer?
        ) -> [Ending] {
            // libcurl's limit also counts the connections that are still busy when a transfer ends.
            ca2a_curl_set_max_connections(multi, maxIdle + transfers.count - 1)
            for transfer in transfers { transfer.proceed(on: multi) }
            var (count, code) = (Int32(0), CURLE_OK)
            let hasFailed = curl_multi_perform(multi, &count) != CURLM_OK
            while let curl = ca2a_curl_next_done(multi, &code) {
                transfers.first { $0.curl == curl }?.end(with: code, on: multi)
            }
            for transfer in transfers where hasFailed && transfer.result == nil {
                transfer.end(with: CURLE_FAILED_INIT, on: multi)
            }
            return transfers.compactMap { transfer in transfer.result.map { (transfer.pipe, $0) } }
        }

        private func stopUnlessNeeded() -> Bool {
            lock.withLock {
                guard arrivals.isEmpty else { return false }
                isRunning = false
                idleTimer.schedule(deadline: .now() + lifetime)
                return true
            }
        }

        private func closeIfIdle() {
            lock.withLock {
                guard !isRunning, let idle = multi else { return }
                multi = nil
                _ = withoutSigpipe { curl_multi_cleanup(idle) }
            }
        }
    }

    /// With OpenSSL, an older libcurl raises SIGPIPE when it writes to a connection that the peer
    /// has reset, even just to close it. That would end the process.
    func withoutSigpipe<Value>(_ work: () -> Value) -> Value {
        var (sigpipe, before, noWait) = (sigset_t(), sigset_t(), timespec())
        sigaddset(&sigpipe, SIGPIPE)
        pthread_sigmask(SIG_BLOCK, &sigpipe, &before)
        defer {
            sigtimedwait(&sigpipe, nil, &noWait)
            pthread_sigmask(SIG_SETMASK, &before, nil)
        }
        return work()
    }
#endif
