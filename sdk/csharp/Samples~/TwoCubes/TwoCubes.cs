#nullable enable
using Tickwire;
using UnityEngine;

public class TwoCubes : MonoBehaviour
{
    public string gateway = "http://127.0.0.1:8080";
    Transform? mine;

    async void Start()
    {
        Application.runInBackground = true;
        Camera.main.transform.position = new Vector3(0, 0, -20);
        var connection = gameObject.AddComponent<TickwireConnection>();
        connection.Gateway = gateway;
        connection.CreateView = entity =>
        {
            if (entity.Kind != "player") return null;
            var cube = GameObject.CreatePrimitive(PrimitiveType.Cube);
            if (entity.IsOwn) mine = cube.transform;
            return cube;
        };
        Session session = await connection.JoinAsync(JoinRequest.Mode("relay"));
        session.Relay.Spawn("player", Placement.At(0, 0, 0));
    }

    void Update()
    {
        var input = new Vector3(Input.GetAxis("Horizontal"), Input.GetAxis("Vertical"), 0);
        if (mine != null) mine.position += input * (5 * Time.deltaTime);
    }
}
