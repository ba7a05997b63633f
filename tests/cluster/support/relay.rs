//! A link to the lab's API server that a test can stall or break.

use std::{
    fs,
    io::{Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    path::PathBuf,
    sync::{Arc, Condvar, Mutex},
    thread,
};

use super::Cluster;

#[derive(Clone, Copy, PartialEq)]
pub enum Link {
    Open,
    /// Each connection stops once it has carried this many bytes in one direction.
    StallsAfter(usize),
    /// Connections are closed at once.
    Broken,
}

struct State {
    link: Link,
    clients: Vec<TcpStream>,
    stalls: usize,
}

type Shared = Arc<(Mutex<State>, Condvar)>;

pub struct Relay {
    /// The operator's account, by way of the relay.
    pub kubeconfig: PathBuf,
    shared: Shared,
}

impl Relay {
    pub fn start(cluster: &Cluster, link: Link) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = cluster.api().server().trim_start_matches("https://").to_owned();
        let direct = fs::read_to_string(cluster.operator_kubeconfig()).unwrap();
        let kubeconfig = cluster.dir().join("relayed.conf");
        fs::write(&kubeconfig, direct.replace(&server, &listener.local_addr().unwrap().to_string())).unwrap();

        let shared = Shared::new((Mutex::new(State { link, clients: Vec::new(), stalls: 0 }), Condvar::new()));
        let relay = Self { kubeconfig, shared: shared.clone() };
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let mut state = shared.0.lock().unwrap();
                if state.link != Link::Broken
                    && let Ok(upstream) = TcpStream::connect(&server)
                {
                    for (from, to) in [(&client, &upstream), (&upstream, &client)] {
                        let (from, to, shared) = (from.try_clone().unwrap(), to.try_clone().unwrap(), shared.clone());
                        thread::spawn(move || carry(from, to, &shared));
                    }
                    state.clients.push(client);
                }
            }
        });
        relay
    }

    pub fn set(&self, link: Link) {
        let mut state = self.shared.0.lock().unwrap();
        state.link = link;
        if link == Link::Broken {
            state.clients.drain(..).for_each(|client| drop(client.shutdown(Shutdown::Both)));
        }
        self.shared.1.notify_all();
    }

    /// How many connections have stalled.
    pub fn stalls(&self) -> usize {
        self.shared.0.lock().unwrap().stalls
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.set(Link::Broken);
    }
}

fn carry(mut from: TcpStream, mut to: TcpStream, (state, changed): &(Mutex<State>, Condvar)) {
    let (mut buffer, mut carried) = ([0; 8192], 0);
    while let Ok(length @ 1..) = from.read(&mut buffer) {
        carried += length;
        let is_stalled = |state: &mut State| matches!(state.link, Link::StallsAfter(most) if carried > most);
        let mut state = state.lock().unwrap();
        state.stalls += usize::from(is_stalled(&mut state));
        drop(changed.wait_while(state, is_stalled));
        if to.write_all(&buffer[..length]).is_err() {
            break;
        }
    }
    let _ = to.shutdown(Shutdown::Both);
}
