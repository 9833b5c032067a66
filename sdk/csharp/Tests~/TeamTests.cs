using System.Collections.Generic;
using System.Linq;
using System.Numerics;
using System.Text;

namespace Tickwire.Tests
{
    static class TeamTests
    {
        public static void SecretsReachOnlyTheirAudiences()
        {
            JoinRequest request = JoinRequest.Private("pairs");
            request.Team = 1;
            using var host = new Game(request);
            using var rival = host.Beside = new Game(JoinRequest.Code(host.Room.Code));
            using var watcher = rival.Beside = new Game(JoinRequest.Spectate(host.Room.Code));
            Relay relay = host.Session.Relay;
            var heard = new List<string>();
            rival.Room.TeamChatReceived += (_, line) => heard.Add(line);
            host.Until(() => host.Room.Spectators.Length == 1 && TeamOf(watcher, rival.Seat) == 0);
            Check.Equal(1u, TeamOf(watcher, host.Seat));
            Check.That(watcher.Room.IsSpectating, "to watch");
            Check.Equal("2 2", string.Join(" ", watcher.Room.TeamSizes));
            watcher.Room.Follow(Vector3.One);

            uint own = host.Spawn();
            host.Room.ChatToTeam("too early");
            relay.SetPrivatePlayerState(Audience.OwnersTeam, Encoding.UTF8.GetBytes("ace"));
            host.Until(() => Hand(host) == "ace");
            Check.That(rival.PlayerOf(host.Seat) == null && Hand(rival) == "", "the other team to know nothing");

            relay.SetGroup(3, new[] { watcher.Seat });
            relay.SetAudience(own, Audience.Group(3));
            host.Until(() => watcher.PlayerOf(host.Seat) != null);

            rival.Room.ChooseTeam(1);
            host.Until(() => Hand(rival) == "ace");
            host.Room.ChatToTeam("welcome");
            host.Until(() => heard.Count > 0);
            Check.Equal("welcome", heard.Single());
            Check.Equal("", Hand(watcher));

            MatchResult? result = null;
            watcher.Room.MatchEnded += ended => result = ended;
            relay.SetTeam(rival.Seat, 0);
            relay.StartMatch();
            relay.FinishByTeam(new uint[] { 2, 1 });
            host.Until(() => result != null);
            Check.Equal("1:1 0:2", string.Join(" ", result!.Players.Select(it => $"{it.Team}:{it.Rank}")));

            string Hand(Game viewer) => Encoding.UTF8.GetString(viewer.Room.GetPrivatePlayerState(host.Seat));
        }

        static uint? TeamOf(Game viewer, uint seat) =>
            viewer.Room.Players.ToArray().FirstOrDefault(player => player.Seat == seat).Team;
    }
}
