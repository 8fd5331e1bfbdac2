// A whole exchange, bytes in and out, as a contender for `make bench`.

import CA2AResponse
import Foundation

let folder = URL(filePath: CommandLine.arguments[1])
let key = try ChannelKey.generate()
let peer = try Peer.unattested(key.publicKey)
let clock = ContinuousClock()

/// Unlike `print`, this is not buffered on a pipe.
func say(_ line: String) {
    FileHandle.standardOutput.write(Data("\(line)\n".utf8))
}

say("swift")
while let turn = readLine()?.split(separator: " "), let span = Double(turn[2]) {
    let message = try Data(contentsOf: folder.appending(path: "\(turn[1]).message.json"))
    let body = try Data(contentsOf: folder.appending(path: "\(turn[1]).body.json"))
    let end = clock.now + .seconds(span)
    var times: [Duration] = []
    repeat {
        let time = try clock.measure {
            let pending = try PendingResponse(peer: peer, message: message)
            let reply = try key.receive(pending.requestBytes).accept(body)
            _ = try pending.verify(status: reply.status, body: reply.bytes)
        }
        times.append(time)
    } while clock.now < end
    say(times.map { String($0 / .seconds(1)) }.joined(separator: " "))
}
