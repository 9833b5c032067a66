using System;
using System.Linq;
using UnityEngine;

namespace Tickwire.Tests
{
    static class UnityTests
    {
        public static void TheSampleShowsTwoMovingCubes()
        {
            using var witness = Game.WithTheBot();
            using var engine = new Engine();
            var root = new GameObject();
            root.AddComponent<TwoCubes>().gateway = Program.Gateway;
            witness.Until(() => Cubes().Length == 2, engine.Frame);
            Session session = root.GetComponent<TickwireConnection>()!.Session!;
            Transform mine = Cubes().Single(IsOwn).transform, bots = Cubes().Single(cube => !IsOwn(cube)).transform;

            System.Numerics.Vector3 start = bots.position.ToNumerics();
            Input.Horizontal = 1;
            witness.Until(() => SeenX() > 2 && (bots.position.ToNumerics() - start).Length() > 1, engine.Frame);
            Input.Horizontal = 0;
            witness.Until(() => Math.Abs(SeenX() - mine.position.x) < 0.02, engine.Frame);

            // Far too fast, so the server puts it back.
            float stopped = mine.position.x;
            mine.position = new Vector3(900, 0, 0);
            witness.Until(() => Math.Abs(mine.position.x - stopped) < 0.02, engine.Frame);

            UnityEngine.Object.Destroy(root);
            Check.That(Cubes().Length == 0 && !session.IsOpen, "the cubes and the session to go with the connection");
            witness.Until(() => witness.Room.GetPlayerName(session.Status.Seat) == null);

            float SeenX() => witness.PlayerOf(session.Status.Seat)?.Placement.Position.X ?? float.NaN;
        }

        static GameObject[] Cubes() => Engine.Scripts.OfType<OwnedTransform>().Select(it => it.gameObject).ToArray();

        static bool IsOwn(GameObject cube) => cube.GetComponent<OwnedTransform>()!.Link!.IsOwn;
    }
}
