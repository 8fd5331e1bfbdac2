"""The Redis store on a cluster of two primaries."""

import asyncio
from contextlib import ExitStack

import pytest
from redis.asyncio import RedisCluster
from servers import RedisServer, eventually, listen

from ca2a_response.callee import RedisStore


@pytest.fixture
def nodes(tmp_path):
    with ExitStack() as running:
        nodes, previous = [], None
        for first in (0, 8192):
            (folder := tmp_path / str(first)).mkdir()
            with listen() as listener:
                node, bus = RedisServer(folder), str(listener.getsockname()[1])
            cluster = ["--cluster-enabled", "yes", "--cluster-announce-ip", "127.0.0.1"]
            node.start(*cluster, "--cluster-port", bus)
            running.callback(node.kill)
            node.client.execute_command("CLUSTER", "ADDSLOTSRANGE", first, first + 8191)
            if previous:
                node.client.execute_command("CLUSTER", "MEET", "127.0.0.1", *previous)
            previous = node.port, bus
            nodes.append(node)
        eventually(lambda: all(n.client.cluster("INFO")["cluster_state"] == "ok" for n in nodes))
        yield nodes


def test_each_command_goes_straight_to_its_node(nodes):
    async def use_many_namespaces():
        async with RedisCluster.from_url(nodes[0].url) as client:
            for namespace in "abcdefghijklmnopqrst":
                store = RedisStore(client, namespace=namespace)
                await store.check()
                first, second = [await store.execute(["epoch", seed]) for seed in "12"]
                assert first[:2] == second[:2]

    asyncio.run(use_many_namespaces())
    for node in nodes:
        assert node.client.dbsize()
        assert "errorstat_MOVED" not in node.client.info("errorstats")
